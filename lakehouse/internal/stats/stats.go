// Package stats reads the statistics and partition values that the log keeps
// for a file, and decides from them whether the file can hold a wanted row.
package stats

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/lakehouse/internal/schema"
)

// Stats describes a data file. The maps mirror the schema by physical name, and
// hold strings, booleans and json.Number.
type Stats struct {
	NumRecords *int64         `json:"numRecords,omitempty"`
	MinValues  map[string]any `json:"minValues,omitempty"`
	MaxValues  map[string]any `json:"maxValues,omitempty"`
	NullCount  map[string]any `json:"nullCount,omitempty"`
	// TightBounds is false if the bounds may be wider than the file's live rows.
	TightBounds *bool `json:"tightBounds,omitempty"`
	// Private says that the log has the bounds under keys that other engines do not read. See Publish.
	Private bool `json:"-"`
}

// stored is Stats as the log has them.
type stored struct {
	Stats
	PrivateMin map[string]any `json:"govdMinValues,omitempty"`
	PrivateMax map[string]any `json:"govdMaxValues,omitempty"`
}

// Parse reads an add's statistics. What it cannot read, it treats as absent.
func Parse(text string) Stats {
	var s stored
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&s) != nil {
		return Stats{}
	}
	if s.PrivateMin != nil && s.MinValues == nil && s.MaxValues == nil {
		s.MinValues, s.MaxValues, s.Private = s.PrivateMin, s.PrivateMax, true
	}
	return s.Stats
}

// String is the form kept in an add.
func (s Stats) String() string {
	out := stored{Stats: s}
	if s.Private {
		out.PrivateMin, out.PrivateMax, out.MinValues, out.MaxValues = s.MinValues, s.MaxValues, nil, nil
	}
	text, _ := json.Marshal(out)
	return string(text)
}

// Value reads the text of a statistic or a partition value as a *big.Rat, a
// time.Time, a bool or a string, by its type. It gives nil for anything else.
func Value(t schema.Type, text string) any {
	switch t.Name {
	case "string":
		return text
	case "boolean":
		if text == "true" || text == "false" {
			return text == "true"
		}
	case "byte", "short", "integer", "long", "decimal", "float", "double":
		if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) > 4 || strings.ContainsAny(text, "/xXpP_") {
			return nil
		}
		if n, ok := new(big.Rat).SetString(text); ok {
			return n
		}
	case "date", "timestamp", "timestamp_ntz":
		for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
			if at, err := time.Parse(layout, text); err == nil {
				return at
			}
		}
	}
	return nil
}

// Text is the text of a scalar in Stats.
func Text(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return string(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	}
	return "", false
}
