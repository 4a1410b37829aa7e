package warehouse

import (
	"path/filepath"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/duckdb"
	"github.com/govd/govd/internal/engine/spark"
)

// openEngine starts the embedded engine, and puts Spark in front of it if one is configured.
func (w *Warehouse) openEngine() (engine.Writer, error) {
	embedded, err := duckdb.Open(duckdb.Config{MemoryLimit: w.options.MemoryLimit,
		Threads: w.options.Threads, SpillDir: filepath.Join(w.DB.Scratch(), "spill")})
	if err != nil {
		return nil, err
	}
	config := w.options.Spark
	if w.closers = append(w.closers, embedded.Close); config.URL == "" {
		return embedded, nil
	}
	config.Folder, config.Private = w.DB.ScratchIn(config.Folder), w.DB.Scratch()
	if w.spark, err = spark.Open(config, embedded); err != nil {
		return nil, err
	}
	w.closers = append(w.closers, w.spark.Close)
	return w.spark, nil
}
