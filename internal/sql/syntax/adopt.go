package syntax

// SyncSchema is SYNC SCHEMA name FROM 'path' [DRY RUN].
type SyncSchema struct {
	Pos
	Schema Name
	Path   string
	DryRun bool
}

func init() {
	register("SYNC SCHEMA", func(p *parser) Statement {
		s := &SyncSchema{Pos: p.start(), Schema: p.name()}
		p.expect("FROM")
		s.Path, s.DryRun = p.str(), p.accept("DRY RUN")
		return s
	})
}
