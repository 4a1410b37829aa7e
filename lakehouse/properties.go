package lakehouse

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// propertyRule is what the value of a table property must be.
type propertyRule struct {
	want  string
	valid func(value string) bool
}

func oneOf(values ...string) propertyRule {
	last := len(values) - 1
	return propertyRule{strings.Join(values[:last], ", ") + " or " + values[last], func(value string) bool {
		return slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, value) })
	}}
}

func atLeast(least int64, want string) propertyRule {
	return propertyRule{want, func(value string) bool {
		n, err := strconv.ParseInt(value, 10, 32)
		return err == nil && n >= least
	}}
}

var (
	booleanRule  = oneOf("true", "false")
	positiveRule = atLeast(1, "a positive number")
	intervalRule = propertyRule{"an interval such as 'interval 7 days'", func(value string) bool {
		_, ok := parseInterval(value)
		return ok
	}}

	propertyRules = map[string]propertyRule{
		fileRetention:                           intervalRule,
		logRetention:                            intervalRule,
		"delta.setTransactionRetentionDuration": intervalRule,
		checkpointInterval:                      positiveRule,
		"delta.randomPrefixLength":              positiveRule,
		statsColumnCount:                        atLeast(-1, "a number of columns, or -1 for all"),
		"delta.appendOnly":                      booleanRule,
		"delta.checkpoint.writeStatsAsJson":     booleanRule,
		"delta.checkpoint.writeStatsAsStruct":   booleanRule,
		"delta.autoOptimize.optimizeWrite":      booleanRule,
		"delta.randomizeFilePrefixes":           booleanRule,
		"delta.tuneFileSizesForRewrites":        booleanRule,
		"delta.rowTrackingSuspended":            booleanRule,
		"delta.autoOptimize.autoCompact":        oneOf("true", "false", "auto", "legacy"),
		"delta.columnMapping.mode":              oneOf("none", "name", "id"),
		"delta.isolationLevel":                  oneOf("Serializable", "WriteSerializable"),
		"delta.parquet.compression.codec":       oneOf("snappy", "zstd", "gzip", "none", "uncompressed", "lz4", "lz4_raw", "brotli", "lzo"),
		"delta.checkpointPolicy":                {"classic or v2, in lower case", regexp.MustCompile(`^(classic|v2)$`).MatchString},
		"delta.targetFileSize": {"a size such as '128mb'",
			regexp.MustCompile(`(?i)^[1-9]\d{0,8}[kmg]?b?$|^[1-9]\d{9,14}b?$`).MatchString},
	}
)

// bindingProperties say what a writer may or must do, so a guess at their meaning could lose rows or history.
var bindingProperties = []string{
	"delta.appendOnly", "delta.enableChangeDataFeed", "delta.enableExpiredLogCleanup", "delta.enableInCommitTimestamps",
	enableRowTracking, "delta.rowTrackingSuspended",
}

func ruleFor(property string) (propertyRule, bool) {
	if strings.HasPrefix(property, "delta.enable") {
		return booleanRule, true
	}
	rule, ok := propertyRules[property]
	return rule, ok
}

func badProperty(name, want string) error {
	return fault.New(fault.Invalid, "the table property %s must be %s", personal.Of(name), want)
}

// checkProperties refuses a bad value that is being set. old is nil for a new table.
func checkProperties(old *Metadata, properties map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if old != nil {
			if was, set := old.Configuration[name]; set && was == properties[name] {
				continue
			}
		}
		if rule, ok := ruleFor(name); ok && !rule.valid(properties[name]) {
			return badProperty(name, rule.want)
		}
	}
	return nil
}

// checkBindingProperties refuses to write to a table if another engine set one of the bindingProperties to
// something other than true or false.
func checkBindingProperties(m *Metadata) error {
	for _, name := range bindingProperties {
		if value, set := m.Configuration[name]; set && !booleanRule.valid(value) {
			return fault.New(fault.Invalid, "govd cannot write to this table: its property %s is neither true nor false; "+
				"correct it with ALTER TABLE … SET TBLPROPERTIES", name)
		}
	}
	return nil
}
