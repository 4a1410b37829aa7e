package tableddl

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/policy"
)

const (
	changeDataFeed = "delta.enableChangeDataFeed"
	columnMapping  = "delta.columnMapping.mode"
	typeWidening   = "delta.enableTypeWidening"
	typeChangesKey = "delta.typeChanges"
)

// settable are the Delta properties that govd honours, or that only guide other
// engines. Any other that starts with "delta." is a mistake, or a promise that
// govd could not keep.
var settable = []string{
	changeDataFeed, columnMapping, typeWidening, "delta.appendOnly", "delta.checkpointInterval", "delta.checkpointPolicy",
	"delta.checkpoint.writeStatsAsJson", "delta.checkpoint.writeStatsAsStruct", "delta.dataSkippingNumIndexedCols",
	"delta.dataSkippingStatsColumns", "delta.deletedFileRetentionDuration", "delta.logRetentionDuration",
	"delta.enableDeletionVectors", "delta.enableExpiredLogCleanup", "delta.enableInCommitTimestamps", "delta.enableRowTracking",
	"delta.enableVariantShredding", "delta.parquet.compression.codec", "delta.targetFileSize", "delta.isolationLevel",
	"delta.autoOptimize.autoCompact", "delta.autoOptimize.optimizeWrite", "delta.randomizeFilePrefixes", "delta.randomPrefixLength",
	"delta.setTransactionRetentionDuration", "delta.tuneFileSizesForRewrites",
}

// OwnProperties lists the "govd." properties, and the values that each takes.
var OwnProperties = map[string][]string{"govd.erasure.history": {"stand-ins", "vacuum", "keep"}, "govd.erasure.source": {"true", "false"}}

func isPrivacyProperty(p syntax.Property) bool {
	return strings.HasPrefix(strings.ToLower(p.Key), "govd.erasure.")
}

func copiedProperty(key string) bool {
	_, err := canonical(key)
	return err == nil && !tables.IsOwnProperty(key) || strings.HasPrefix(key, tables.CheckPrefix)
}

// canonical is the spelling under which a property is stored.
func canonical(key string) (string, error) {
	lower := strings.ToLower(key)
	switch i := slices.IndexFunc(settable, func(known string) bool { return strings.EqualFold(known, key) }); {
	case i >= 0:
		return settable[i], nil
	case OwnProperties[lower] != nil:
		return lower, nil
	case strings.HasPrefix(lower, tables.CheckPrefix):
		return "", fault.New(fault.Invalid, "constraints are changed with ALTER TABLE … ADD CONSTRAINT and DROP CONSTRAINT")
	case strings.HasPrefix(lower, "delta."), tables.IsOwnProperty(key), key == "":
		return "", fault.New(fault.Unsupported, "the table property %s is not one that govd lets you set", personal.Of(key))
	}
	return key, nil
}

var highestVersions = map[string]int{"delta.minreaderversion": 3, "delta.minwriterversion": 7}

func putProperties(d *lakehouse.Definition, properties []syntax.Property) error {
	for _, p := range properties {
		if highest, ok := highestVersions[strings.ToLower(p.Key)]; ok {
			if version, err := strconv.Atoi(p.Value); err != nil || version < 1 || version > highest {
				return fault.New(fault.Invalid, "the table property %s must be a number from 1 to %d", personal.Of(p.Key), highest)
			}
			continue // the protocol versions follow from the features in use
		}
		if feature, ok := strings.CutPrefix(p.Key, "delta.feature."); ok &&
			feature != "clustering" && (p.Value == "supported" || p.Value == "enabled") {
			d.Features = append(d.Features, feature)
			continue
		}
		key, err := canonical(p.Key)
		if err != nil {
			return err
		}
		if values := OwnProperties[key]; values != nil {
			if p.Value = strings.ToLower(p.Value); !slices.Contains(values, p.Value) {
				return fault.New(fault.Invalid, "the table property %s is one of: %s", key, strings.Join(values, ", "))
			}
		}
		d.Properties[key] = p.Value
	}
	return nil
}

func setProperties(ctx context.Context, store *tablewrite.Store,
	r *statements.Request, s *syntax.SetTableProperties) (*tablewrite.Write, error) {
	action := acl.Privilege(policy.Describe)
	if slices.ContainsFunc(s.Properties, func(p syntax.Property) bool { return !isPrivacyProperty(p) }) {
		action = acl.Manage
	}
	t, err := store.Find(ctx, r, action, s.Table)
	if err == nil && t.Object.System() {
		err = r.Require(ctx, acl.Manage, t.Object)
	}
	if err == nil && slices.ContainsFunc(s.Properties, isPrivacyProperty) {
		err = r.Require(ctx, acl.ManagePrivacy, catalog.Root())
	}
	if err != nil {
		return nil, err
	}
	d, operation := t.Definition(), "SET TBLPROPERTIES"
	if s.Unset {
		operation, err = "UNSET TBLPROPERTIES", unsetProperties(&d, s)
	} else {
		err = putProperties(&d, s.Properties)
	}
	if err != nil {
		return nil, err
	}
	was, is := t.ColumnMapping(), strings.TrimSuffix(strings.ToLower(d.Properties[columnMapping]), "none")
	if d.Properties[columnMapping] != t.Metadata().Configuration[columnMapping] && is != was && (was != "" || is != "name") {
		return nil, fault.New(fault.Unsupported, "once a table exists, %s can change only from 'none' to 'name'", columnMapping)
	}
	w := redefine(t, operation, d, false)
	w.Own = ownProperties(s.Properties)
	return w, nil
}

func ownProperties(properties []syntax.Property) map[string]string {
	own := map[string]string{}
	for _, p := range properties {
		if tables.IsOwnProperty(p.Key) {
			own[strings.ToLower(p.Key)] = strings.ToLower(p.Value)
		}
	}
	return own
}

func unsetProperties(d *lakehouse.Definition, s *syntax.SetTableProperties) error {
	for _, p := range s.Properties {
		key, err := canonical(p.Key)
		if err != nil {
			return err
		}
		if _, set := d.Properties[key]; !set && !s.IfExists {
			return fault.New(fault.NotFound, "the table has no property %s", personal.Of(key))
		}
		delete(d.Properties, key)
	}
	return nil
}

func putCheck(d *lakehouse.Definition, c syntax.Check) error {
	key := tables.CheckPrefix + strings.ToLower(c.Name)
	if _, taken := d.Properties[key]; taken {
		return fault.New(fault.AlreadyExists, "the table already has a constraint named %s", personal.Of(c.Name))
	}
	d.Properties[key] = c.Condition
	return nil
}

func addCheck(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.AddCheck) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Manage, s.Table)
	if err != nil {
		return nil, err
	}
	d := t.Definition()
	if err := putCheck(&d, s.Check); s.IfNotExists && fault.Is(err, fault.AlreadyExists) {
		return &tablewrite.Write{Table: t, Do: tablewrite.Nothing}, nil
	} else if err != nil {
		return nil, err
	}
	// Whether the rows pass the check reveals something about them, so the caller must be able to see those values.
	return redefine(t, "ADD CONSTRAINT", d, true),
		t.RequireUnfiltered(ctx, func(column string) bool { return syntax.HasName(s.Condition, column) })
}

func dropCheck(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.DropConstraint) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Manage, s.Table)
	if err != nil {
		return nil, err
	}
	d := t.Definition()
	for key := range d.Properties {
		if strings.EqualFold(key, tables.CheckPrefix+s.Name) {
			delete(d.Properties, key)
			return redefine(t, "DROP CONSTRAINT", d, false), nil
		}
	}
	if !s.IfExists {
		return nil, fault.New(fault.NotFound, "%v has no such constraint", t.Object)
	}
	return &tablewrite.Write{Table: t, Do: tablewrite.Nothing}, nil
}
