package functions

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Dates and times as text, by Java's patterns.
func init() {
	add(
		Function{Names: "date_format", Sig: "timestamp, string -> string", Build: func(c *plan.Call) plan.Expr {
			patterns := patternOf(c.Args[1])
			return implement(c, func(a Values) any { return patterns(a.str(1)).format(a.time(0)) })
		}},
		Function{Names: "from_unixtime", Sig: "bigint, string='yyyy-MM-dd HH:mm:ss'", Macro: "date_format(CAST(_1 AS TIMESTAMP), _2)"},
		Function{Names: "to_unix_timestamp", Sig: "any, string='yyyy-MM-dd HH:mm:ss'",
			Macro: "unix_micros(to_timestamp(_1, _2)) DIV 1000000"},
		Function{Names: "to_date", Sig: "any, string?", Build: parsing(types.Date, false)},
		Function{Names: "try_to_date", Sig: "any, string?", Build: parsing(types.Date, true)},
		Function{Names: "to_timestamp, to_timestamp_ltz", Sig: "any, string?", Build: parsing(types.Timestamp, false)},
		Function{Names: "try_to_timestamp", Sig: "any, string?", Build: parsing(types.Timestamp, true)},
		Function{Names: "to_timestamp_ntz", Sig: "any, string?", Build: parsing(types.TimestampNTZ, false)},
	)
}

func parsing(to types.Type, try bool) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		if len(c.Args) == 1 || c.Args[0].Type().IsDatetime() {
			return castAs(c.Args[0], to, try)
		}
		c.Args[0] = cast(c.Args[0], types.String)
		patterns := patternOf(c.Args[1])
		return inGo(c, to, func(a Values) any {
			t, ok := patterns(a.str(1)).parse(a.str(0), to.Kind != types.KindTimestampNTZ)
			if ok {
				return convert(t, types.Timestamp, to)
			}
			if !try {
				fail("[CANNOT_PARSE_TIMESTAMP] %.100q does not match the pattern; try_to_timestamp gives NULL instead",
					personal.Of(a.str(0)))
			}
			return nil
		})
	}
}

// piece is a run of one pattern letter, a bracket around an optional part, or text.
type piece struct {
	letter byte
	count  int
	text   string
}

type pattern []piece

// patternOf compiles a constant pattern once, and so also checks it before any row is read.
func patternOf(e plan.Expr) func(string) pattern {
	if s, ok := ValueOf(e).(string); ok {
		p := compilePattern(s)
		return func(string) pattern { return p }
	}
	return compilePattern
}

// longest is how often each letter may be repeated.
var longest = map[byte]int{
	'G': 3, 'y': 6, 'M': 4, 'L': 4, 'd': 2, 'D': 3, 'Q': 4, 'q': 2, 'E': 4, 'a': 1, 'H': 2, 'k': 2, 'K': 2, 'h': 2, 'm': 2, 's': 2, 'S': 9,
	'X': 3, 'x': 3, 'Z': 3, 'z': 3, 'V': 2,
}

func compilePattern(s string) (p pattern) {
	for s != "" {
		c, n := s[0], 1
		switch {
		case strings.HasPrefix(s, "''"):
			p, n = append(p, piece{text: "'"}), 2
		case c == '\'':
			quoted := quotedText.FindString(s)
			if n = len(quoted); n == 0 {
				invalid("[INVALID_DATETIME_PATTERN] a quote in the pattern is never closed")
			}
			p = append(p, piece{text: strings.ReplaceAll(quoted[1:n-1], "''", "'")})
		case c == '[' || c == ']':
			p = append(p, piece{letter: c})
		case c|0x20 >= 'a' && c|0x20 <= 'z' || c == '{' || c == '}' || c == '#':
			if n = len(s) - len(strings.TrimLeft(s, s[:1])); n > longest[c] {
				invalid("[INVALID_DATETIME_PATTERN] the pattern cannot hold %.12q; "+
					"a date is yyyy-MM-dd, a time HH:mm:ss, and other letters go in quotes", personal.Of(s[:n]))
			}
			p = append(p, piece{letter: c, count: n})
		default:
			p = append(p, piece{text: s[:1]})
		}
		s = s[n:]
	}
	return p
}

var quotedText = regexp.MustCompile(`^'(?:[^']|'')*'`)

func (p pattern) format(t time.Time) string {
	var out strings.Builder
	for _, piece := range p {
		out.WriteString(piece.format(t))
	}
	return out.String()
}

func (p piece) format(t time.Time) string {
	number := func(n int) string {
		digits := strconv.Itoa(n)
		return strings.Repeat("0", max(p.count-len(digits), 0)) + digits
	}
	name := func(full string) string {
		if p.count == 4 {
			return full
		}
		return full[:3]
	}
	switch quarter := int(t.Month()+2) / 3; p.letter {
	case 'y':
		if t.Year() < 1 || t.Year() > 9999 {
			unsupported("formatting a year outside 1 to 9999")
		}
		if p.count == 2 {
			return number(t.Year() % 100)
		}
		return number(t.Year())
	case 'M', 'L':
		if p.count > 2 {
			return name(t.Month().String())
		}
		return number(int(t.Month()))
	case 'Q', 'q':
		return []string{number(quarter), number(quarter), fmt.Sprint("Q", quarter),
			[]string{"1st", "2nd", "3rd", "4th"}[quarter-1] + " quarter"}[p.count-1]
	case 'E':
		return name(t.Weekday().String())
	case 'a':
		return t.Format("PM")
	case 'S':
		return fmt.Sprintf("%09d", t.Nanosecond())[:p.count]
	case 'x':
		return []string{"+00", "+0000", "+00:00"}[p.count-1]
	case 'G', 'X', 'Z', 'z', 'V':
		return []string{"AD", "Z", "+0000", "UTC", "UTC"}[strings.IndexByte("GXZzV", p.letter)]
	case 'd', 'D', 'H', 'k', 'K', 'h', 'm', 's':
		hour := t.Hour()
		return number([]int{t.Day(), t.YearDay(), hour, (hour+23)%24 + 1, hour % 12, (hour+11)%12 + 1, t.Minute(),
			t.Second()}[strings.IndexByte("dDHkKhms", p.letter)])
	}
	return p.text
}

// fields are what parsing has found, by pattern letter.
type fields struct {
	values ['z' + 1]int
	found  ['z' + 1]bool
	zone   *time.Location
}

func (f *fields) get(letter byte, absent int) int {
	if f.found[letter] {
		return f.values[letter]
	}
	return absent
}

func (p pattern) parse(s string, zoned bool) (time.Time, bool) {
	var f fields
	if rest, ok := p.read(s, &f); !ok || rest != "" {
		return time.Time{}, false
	}
	hour, ok := f.get('H', f.get('k', 0)%24), f.get('k', 1) <= 24 && f.get('h', 1) >= 1 && f.get('h', 1) <= 12 && f.get('K', 0) < 12
	if !f.found['H'] && !f.found['k'] {
		hour = f.get('h', f.get('K', 0))%12 + 12*f.get('a', 0)
	}
	t, valid := types.MakeTime(f.get('y', 1970), f.get('M', 1), f.get('d', 1), hour, f.get('m', 0), f.get('s', 0), f.get('S', 0))
	if f.found['D'] && !f.found['d'] {
		t = t.AddDate(0, 0, f.values['D']-t.YearDay())
	}
	ok = ok && valid && t.YearDay() == f.get('D', t.YearDay()) && hour/12 == f.get('a', hour/12)
	if f.zone != nil && zoned {
		t = types.FromWallClock(t, f.zone)
	}
	return t, ok
}

func (p pattern) read(s string, f *fields) (string, bool) {
	for i := 0; i < len(p); i++ {
		if p[i].letter != '[' {
			reserved := 0 // the digits that the numbers right after this one need
			for next := i + 1; next < len(p) && p[next].numeric(); next++ {
				reserved += p[next].count
			}
			var ok bool
			if s, ok = p[i].read(s, reserved, f); !ok {
				return s, false
			}
			continue
		}
		start := i + 1
		for depth := 1; depth > 0 && i+1 < len(p); {
			i++
			depth += map[byte]int{'[': 1, ']': -1}[p[i].letter]
		}
		tried := *f
		if rest, ok := p[start:i+1].read(s, &tried); ok {
			s, *f = rest, tried
		}
	}
	return s, true
}

func (p piece) numeric() bool {
	return p.count > 0 && strings.IndexByte("ydDHkKhmsS", p.letter) >= 0 || (p.letter == 'M' || p.letter == 'L') && p.count < 3
}

var zoneText = map[byte]*regexp.Regexp{
	'X': regexp.MustCompile(`^(?:Z|[+-]\d\d(?::?\d\d)?)`), 'x': regexp.MustCompile(`^[+-]\d\d(?::?\d\d)?`),
	'Z': regexp.MustCompile(`^[+-]\d{4}`),
	'z': regexp.MustCompile(`^[\w/+:-]+`), 'V': regexp.MustCompile(`^[\w/+:-]+`),
}

func (p piece) read(s string, reserved int, f *fields) (string, bool) {
	set := func(letter byte, value int) { f.values[letter], f.found[letter] = value, true }
	starts := func(word string) bool { return len(s) >= len(word) && strings.EqualFold(s[:len(word)], word) }
	switch {
	case p.count == 0:
		return s[min(len(p.text), len(s)):], starts(p.text)
	case p.numeric():
		n := min(len(s)-len(strings.TrimLeft(s, "0123456789"))-reserved, 9)
		if p.count > 1 && (p.letter != 'y' || p.count != 3) || p.letter == 'S' {
			n = min(n, p.count)
		}
		if n < 1 || n < p.count && p.letter != 'S' {
			return s, false
		}
		value, _ := strconv.Atoi(s[:n])
		switch {
		case p.letter == 'S':
			value, _ = strconv.Atoi((s[:n] + "00000")[:6])
		case p.letter == 'y' && p.count == 2:
			value += 2000
		}
		set(strings.Replace(string(p.letter), "L", "M", 1)[0], value)
		return s[n:], true
	case p.letter == 'M' || p.letter == 'L':
		for month := time.January; month <= time.December; month++ {
			if name := p.format(time.Date(2000, month, 1, 0, 0, 0, 0, time.UTC)); starts(name) {
				set('M', int(month))
				return s[len(name):], true
			}
		}
	case p.letter == 'a' && (starts("AM") || starts("PM")):
		set('a', strings.IndexByte("ap", s[0]|0x20))
		return s[2:], true
	case zoneText[p.letter] != nil:
		name := zoneText[p.letter].FindString(s)
		zone, ok := types.Zone(name)
		f.zone = zone
		return s[len(name):], ok
	case p.letter != 'a':
		invalid("[INVALID_DATETIME_PATTERN] the letter %c can format a date, but not parse one", p.letter)
	}
	return s, false
}
