package syntax

import (
	"strings"

	"github.com/govd/govd/internal/sql/types"
)

// SyncSchema is SYNC SCHEMA name FROM 'path' [DRY RUN].
type SyncSchema struct {
	Pos
	Schema Name
	Path   string
	DryRun bool
}

// ConvertToDelta is CONVERT TO DELTA parquet.`path` [NO STATISTICS] [PARTITIONED BY (column type, …)].
type ConvertToDelta struct {
	Pos
	Path       string
	Partitions []types.Field
}

func init() {
	register("CONVERT TO DELTA", func(p *parser) Statement {
		name := p.name()
		if len(name) != 2 || !strings.EqualFold(name[0], "parquet") {
			p.unsupported("converting anything but parquet.`/path`")
		}
		s := &ConvertToDelta{Pos: p.start(), Path: name[1]}
		if p.accept("NO STATISTICS"); p.accept("PARTITIONED BY") {
			s.Partitions = parenthesized(p, p.field)
		}
		return s
	})
	register("SYNC SCHEMA", func(p *parser) Statement {
		s := &SyncSchema{Pos: p.start(), Schema: p.name()}
		p.expect("FROM")
		s.Path, s.DryRun = p.str(), p.accept("DRY RUN")
		return s
	})
}
