package purge

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"sync"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// moveLog cuts the log as cutLog does, but first saves cleaned copies of the log files that it drops. One write of
// the history record switches readers to all the copies at once.
func (u Purger) moveLog(ctx context.Context, p *Plan) error {
	table := p.Snapshot.Table
	cut, err := u.restartLog(ctx, p, func(r *lakehouse.Remove) bool { return p.log.personalPath(r.Path) })
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var written []audit.File
	clean := func(a lakehouse.Action) lakehouse.Action {
		mu.Lock()
		defer mu.Unlock()
		return p.log.clean(a)
	}
	copies, err := table.CopyLogBefore(ctx, cut, clean, func(ctx context.Context, name string, content []byte) error {
		entry, err := tables.AuditEntry(name, bytes.NewReader(content))
		if err != nil {
			return err
		}
		mu.Lock()
		u.Permit.Count("stand_in_bytes", int64(len(content)))
		written = append(written, entry)
		mu.Unlock()
		return table.Store().Create(ctx, name, bytes.NewReader(content))
	})
	if err != nil {
		return err
	}
	var record *lakehouse.HistoryRecord
	err = u.updateRecord(ctx, p, written, func(r *lakehouse.HistoryRecord) {
		record, r.Cut, r.Log = r, cut, copies
		r.Retain(p.namedFiles())
		clear(r.Times) // the copies have their own
	})
	if err != nil {
		return err
	}
	if err := p.Snapshot.DropLog(ctx, u.Permit, cut, record); err != nil {
		return err
	}
	return u.deleteUnknownLogFiles(ctx, p)
}

// personalPath reports whether the path of a data file or a change file holds a value of the people's.
func (s *logResidue) personalPath(path string) bool {
	return s.placed[s.name(path)] || s.inNames.Any([]byte(path))
}

// clean returns a copy of a log action without the people's values.
func (s *logResidue) clean(a lakehouse.Action) lakehouse.Action {
	if a.Add != nil {
		add := *a.Add
		if add.Stats != "" && (s.suspect(s.name(add.Path)) || s.holdsValue(add.Path, add.Stats)) {
			add.Stats = lakehouse.Stats{NumRecords: lakehouse.ParseStats(add.Stats).NumRecords}.String()
		}
		add.Path, add.PartitionValues = s.cleanPlace(add.Path, add.PartitionValues)
		add.Tags, a.Add = withoutMentions(s, add.Tags), &add
	}
	if a.Remove != nil {
		remove := *a.Remove
		remove.Path, remove.PartitionValues = s.cleanPlace(remove.Path, remove.PartitionValues)
		a.Remove = &remove
	}
	if a.ChangeFile != nil {
		change := *a.ChangeFile
		change.Path, change.PartitionValues = s.cleanPlace(change.Path, change.PartitionValues)
		a.ChangeFile = &change
	}
	if a.CommitInfo != nil {
		a.CommitInfo = s.cleanNote(*a.CommitInfo)
	}
	if a.Metadata != nil {
		a.Metadata = s.cleanMetadata(*a.Metadata)
	}
	if a.Txn != nil {
		txn := *a.Txn
		s.redact(&txn.AppID)
		a.Txn = &txn
	}
	if a.Domain != nil {
		domain := *a.Domain
		s.redact(&domain.Domain, &domain.Configuration)
		a.Domain = &domain
	}
	return a
}

// cleanPlace returns a file's path and partition values without the people's values. Their partition values become
// NULL, and a removed file whose path reveals one of their values gets an alias.
func (s *logResidue) cleanPlace(path string, values map[string]string) (string, map[string]string) {
	name, values := s.name(path), maps.Clone(values)
	for column, value := range values {
		if s.personalValue(name, column, value) {
			values[column] = ""
		}
	}
	if name != "" && s.suspect(name) && s.personalPath(path) {
		path = lakehouse.Alias(name)
	}
	return path, values
}

func (s *logResidue) cleanNote(note lakehouse.CommitInfo) *lakehouse.CommitInfo {
	note.Parameters = maps.Clone(note.Parameters)
	for name, value := range note.Parameters {
		if s.quotes(name, value) {
			note.Parameters[name] = erased
		}
	}
	note.Parameters, note.Metrics, note.Tags = withoutMentions(s, note.Parameters), withoutMentions(s, note.Metrics),
		withoutMentions(s, note.Tags)
	s.redact(&note.UserName, &note.Operation, &note.EngineInfo, &note.IsolationLevel, &note.ID)
	return &note
}

// cleanMetadata cleans an old definition's texts, its properties, and its columns' comments and expressions.
func (s *logResidue) cleanMetadata(m lakehouse.Metadata) *lakehouse.Metadata {
	s.redact(&m.Name, &m.Description)
	m.Configuration, m.Format.Options = withoutMentions(s, m.Configuration), withoutMentions(s, m.Format.Options)
	var schema any
	decoder := json.NewDecoder(bytes.NewReader([]byte(m.SchemaString)))
	if decoder.UseNumber(); s.mentions(m.SchemaString) && decoder.Decode(&schema) == nil {
		s.cleanSchema(schema)
		cleaned, _ := json.Marshal(schema) // it was decoded from JSON
		m.SchemaString = string(cleaned)
	}
	return &m
}

func (s *logResidue) cleanSchema(node any) {
	switch node := node.(type) {
	case []any:
		for _, inner := range node {
			s.cleanSchema(inner)
		}
	case map[string]any:
		if metadata, ok := node["metadata"].(map[string]any); ok {
			node["metadata"] = withoutMentions(s, metadata)
		}
		for _, inner := range node {
			s.cleanSchema(inner)
		}
	}
}

// mentions reports whether a part of an action, as JSON, holds an identifier.
func (s *logResidue) mentions(part any) bool {
	text, _ := json.Marshal(part) // it was decoded from JSON
	return s.ids.Any(text)
}

// redact replaces each text that mentions anyone.
func (s *logResidue) redact(texts ...*string) {
	for _, text := range texts {
		if s.mentions(*text) {
			*text = erased
		}
	}
}

// withoutMentions copies a map, less the entries that mention anyone.
func withoutMentions[V any](s *logResidue, entries map[string]V) map[string]V {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(name string, value V) bool { return s.mentions(name) || s.mentions(value) })
	return entries
}
