package lakehouse

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

const rowTrackingDomain = "delta.rowTracking"

// target returns the snapshot whose definition the table has after c: c.Redefined if set, and otherwise base.
func (c *Commit) target(base *Snapshot) *Snapshot {
	if c.Redefined != nil {
		return c.Redefined
	}
	return base
}

// check refuses a commit that the protocol forbids.
func (c *Commit) check(base *Snapshot) error {
	target := c.target(base)
	if target.metadata == nil {
		return fault.New(fault.Invalid, "a table's first commit needs a definition")
	}
	if err := target.Writable(); err != nil {
		return err
	}
	if len(c.Removes) > 0 && !c.Rearranges && base.metadata != nil && base.metadata.Enabled("delta.appendOnly") {
		return ErrAppendOnly
	}
	for _, d := range c.Domains {
		if strings.HasPrefix(d.Domain, "delta.") || !target.Supports("domainMetadata") {
			return fault.New(fault.Invalid, "a metadata domain needs the domainMetadata feature, "+
				"and a name that does not start with \"delta.\"")
		}
	}
	partitions := target.PartitionFields()
	for _, f := range c.Adds {
		lacks := func(p Field) bool { _, ok := f.PartitionValues[p.Physical]; return !ok }
		if len(f.PartitionValues) != len(partitions) || slices.ContainsFunc(partitions, lacks) {
			return fault.New(fault.Invalid, "a file's partition values do not match the table's partition columns")
		}
	}
	return nil
}

// actions builds the log actions for c. The commit was planned on the snapshot base, and is to be written as
// the version after the snapshot at.
func (t *Table) actions(ctx context.Context, base, at *Snapshot, c *Commit) ([]Action, error) {
	target, now := c.target(base), time.Now().UnixMilli()
	info := c.info(base, now)
	actions := []Action{{CommitInfo: info}}
	if target.inCommitTimestamps() {
		previous, err := t.commitTime(ctx, at)
		if err != nil {
			return nil, err
		}
		info.InCommitTimestamp = max(now, previous+1)
	}
	if target.protocol != base.protocol {
		actions = append(actions, Action{Protocol: target.protocol})
	}
	if c.Redefined != nil {
		m := *target.metadata
		if at.version >= 0 && target.inCommitTimestamps() && !at.inCommitTimestamps() {
			m.Configuration = maps.Clone(m.Configuration)
			m.Configuration[timestampsSinceVersion] = strconv.FormatInt(at.version+1, 10)
			m.Configuration[timestampsSinceTime] = strconv.FormatInt(info.InCommitTimestamp, 10)
		}
		actions = append(actions, Action{Metadata: &m})
	}
	for _, txn := range c.Txns {
		txn.LastUpdated = now
		actions = append(actions, Action{Txn: &txn})
	}
	for _, d := range c.Domains {
		actions = append(actions, Action{Domain: &d})
	}
	if clustering := target.domains[clusteringDomain]; clustering != base.domains[clusteringDomain] {
		actions = append(actions, Action{Domain: clustering})
	}
	for _, f := range c.Restated {
		add := *f
		add.DataChange = false
		actions = append(actions, Action{Add: &add})
	}
	for _, f := range c.Removes {
		actions = append(actions, Action{Remove: &Remove{
			Path: f.Path, DeletionTimestamp: now, DataChange: !c.Rearranges, ExtendedFileMetadata: true, PartitionValues: f.PartitionValues,
			Size: f.Size, DeletionVector: f.DeletionVector, BaseRowID: f.BaseRowID, DefaultRowCommitVersion: f.DefaultRowCommitVersion,
		}})
	}
	for _, f := range c.Adds {
		add := *f
		add.DataChange = !c.Rearranges
		actions = append(actions, Action{Add: &add})
	}
	for _, f := range c.ChangeFiles {
		actions = append(actions, Action{ChangeFile: f})
	}
	if target.Supports("rowTracking") && !target.metadata.Enabled("delta.rowTrackingSuspended") {
		info.Tags = map[string]any{"delta.rowTracking.preserved": strconv.FormatBool(c.KeepsRowIDs || len(c.Removes) == 0)}
		var err error
		if actions, err = assignRowIDs(append(actions, c.backfill(at)...), at); err != nil {
			return nil, err
		}
	}
	info.Lines = len(actions)
	return actions, nil
}

func (c *Commit) info(base *Snapshot, now int64) *CommitInfo {
	blind := c.Reads == nil && len(c.Removes) == 0 && len(c.Restated) == 0 && !c.Rearranges
	info := &CommitInfo{
		Timestamp: now, ID: c.ID, UserName: c.UserName, Operation: c.Operation, EngineInfo: "govd",
		IsolationLevel: "Serializable", IsBlindAppend: &blind, Parameters: map[string]any{}, Metrics: map[string]any{},
	}
	if base.version >= 0 {
		info.ReadVersion = &base.version
	}
	for name, value := range c.Parameters {
		info.Parameters[name] = value
	}
	for name, value := range c.Metrics {
		info.Metrics[name] = strconv.FormatInt(value, 10)
	}
	return info
}

// commitTime returns the time of s's commit in milliseconds. The next commit's timestamp must be later.
func (t *Table) commitTime(ctx context.Context, s *Snapshot) (int64, error) {
	if s.version < 0 {
		return 0, nil
	}
	actions, file, err := t.readJSON(ctx, logfile.CommitName(s.version))
	if s.inCommitTimestamps() {
		return infoOf(actions).InCommitTimestamp, err
	}
	return file.Modified.UnixMilli(), err
}

// backfill re-adds the live files that have no row ids, when c switches row
// tracking on.
func (c *Commit) backfill(at *Snapshot) (actions []Action) {
	if c.Redefined == nil || !c.Redefined.metadata.Enabled(enableRowTracking) {
		return nil
	}
	touched := c.paths()
	for _, f := range at.Files() {
		if f.BaseRowID == nil && !touched[action.Decoded(f.Path)] {
			add := *f
			add.DataChange = false
			actions = append(actions, Action{Add: &add})
		}
	}
	return actions
}

// assignRowIDs numbers the rows of new files from above at's high-water mark.
func assignRowIDs(actions []Action, at *Snapshot) ([]Action, error) {
	mark := struct {
		Highest int64 `json:"rowIdHighWaterMark"`
	}{-1}
	if text := at.Domain(rowTrackingDomain); text != "" && json.Unmarshal([]byte(text), &mark) != nil {
		return nil, fault.New(fault.Corrupt, "the table's %s domain is damaged", rowTrackingDomain)
	}
	was := mark.Highest
	for _, a := range actions {
		if a.Add == nil || a.Add.BaseRowID != nil {
			continue
		}
		rows := ParseStats(a.Add.Stats).NumRecords
		if rows == nil {
			return nil, fault.New(fault.Unsupported, "rowTracking needs a row count for every file; "+
				"run OPTIMIZE to rewrite those that have none")
		}
		a.Add.BaseRowID, a.Add.DefaultRowCommitVersion = new(mark.Highest+1), new(at.version+1)
		mark.Highest += *rows
	}
	if mark.Highest == was {
		return actions, nil
	}
	text, err := json.Marshal(mark)
	return append(actions, Action{Domain: &Domain{Domain: rowTrackingDomain, Configuration: string(text)}}), err
}
