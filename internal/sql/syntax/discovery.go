package syntax

import (
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
)

type (
	// ScanForPII is SCAN … FOR PII [MATCHING table.column] [SAMPLE n ROWS] [MIN CONFIDENCE x] [APPLY [WITH SUBJECTS]].
	ScanForPII struct {
		Pos
		Securable
		// Matching is a table's name and then a column's, or nil.
		Matching        Name
		Sample          int64
		MinConfidence   float64
		Apply, Subjects bool
	}
	// ScheduleScan is a ScanForPII followed by SCHEDULE EVERY period, or by SCHEDULE CRON 'fields'.
	ScheduleScan struct {
		Pos
		Scan  *ScanForPII
		Every time.Duration
		Cron  string
	}
	// DropScanSchedule is DROP SCAN SCHEDULE ON securable.
	DropScanSchedule struct {
		Pos
		Securable
	}
	// ShowScanSchedules is SHOW SCAN SCHEDULES.
	ShowScanSchedules struct{ Pos }
	// ScanForKeys is SCAN … FOR KEYS.
	ScanForKeys struct {
		Pos
		Securable
	}
	// ScanForGovernance is SCAN CATALOG … FOR GOVERNANCE [SAMPLE n ROWS].
	ScanForGovernance struct {
		Pos
		Securable
		Sample int64
	}
	// CreatePattern is CREATE [OR REPLACE] PII PATTERN name [TYPE type] [MATCHING 'expression'] [COLUMNS 'expression'].
	CreatePattern struct {
		Pos
		OrReplace                   bool
		Name, Type, Values, Columns string
	}
	// DropPattern is DROP PII PATTERN.
	DropPattern struct {
		Pos
		IfExists bool
		Name     string
	}
	// ShowPatterns is SHOW PII PATTERNS.
	ShowPatterns struct{ Pos }
)

func init() {
	register("SCAN", (*parser).scan)
	register("DROP SCAN SCHEDULE ON", func(p *parser) Statement { return &DropScanSchedule{p.start(), p.scanned()} })
	register("SHOW SCAN SCHEDULES", func(p *parser) Statement { return &ShowScanSchedules{p.start()} })
	register("CREATE PII PATTERN", func(p *parser) Statement { return p.createPattern(false) })
	register("CREATE OR REPLACE PII PATTERN", func(p *parser) Statement { return p.createPattern(true) })
	register("DROP PII PATTERN", func(p *parser) Statement {
		return &DropPattern{p.start(), p.accept("IF EXISTS"), strings.ToLower(p.ident())}
	})
	register("SHOW PII PATTERNS", func(p *parser) Statement { return &ShowPatterns{p.start()} })
}

func (p *parser) scanned() Securable {
	if !p.isAny("TABLE", "VIEW", "SCHEMA", "DATABASE", "CATALOG") {
		p.expected("TABLE, SCHEMA or CATALOG")
	}
	on, _ := p.securable()
	return on
}

func (p *parser) scan() Statement {
	on := p.scanned()
	if on.Kind == "CATALOG" && p.accept("FOR GOVERNANCE") {
		return &ScanForGovernance{p.start(), on, p.sample()}
	}
	if p.expect("FOR PII", "FOR KEYS") == "FOR KEYS" {
		return &ScanForKeys{p.start(), on}
	}
	s := &ScanForPII{Pos: p.start(), Securable: on}
	if at := p.pos(); p.accept("MATCHING") {
		if s.Matching = p.name(); len(s.Matching) < 2 {
			p.failAt(at, fault.Invalid, "MATCHING takes a column with its table, as in customer.last_name")
		}
	}
	s.Sample = p.sample()
	if at := p.pos(); p.accept("MIN CONFIDENCE") {
		var err error
		if s.MinConfidence, err = strconv.ParseFloat(p.next().text, 64); err != nil || !(s.MinConfidence >= 0 && s.MinConfidence <= 1) {
			p.failAt(at, fault.Invalid, "a confidence is a number from 0 to 1")
		}
	}
	s.Apply = p.accept("APPLY")
	s.Subjects = s.Apply && p.accept("WITH SUBJECTS")
	switch p.acceptAny("SCHEDULE EVERY", "SCHEDULE CRON") {
	case "SCHEDULE EVERY":
		return &ScheduleScan{Pos: p.start(), Scan: s, Every: p.period()}
	case "SCHEDULE CRON":
		return &ScheduleScan{Pos: p.start(), Scan: s, Cron: p.str()}
	}
	return s
}

// sample reads SAMPLE n ROWS, or gives zero.
func (p *parser) sample() (rows int64) {
	if at := p.pos(); p.accept("SAMPLE") {
		if rows = p.integer(); rows < 1 {
			p.failAt(at, fault.Invalid, "a sample has at least one row")
		}
		p.expect("ROWS")
	}
	return rows
}

func (p *parser) createPattern(orReplace bool) Statement {
	s := &CreatePattern{Pos: p.start(), OrReplace: orReplace, Name: strings.ToLower(p.ident())}
	if s.Type = s.Name; p.accept("TYPE") {
		s.Type = strings.ToLower(p.identOrString())
	}
	if p.accept("MATCHING") {
		s.Values = p.str()
	}
	if p.accept("COLUMNS") {
		s.Columns = p.str()
	}
	return s
}
