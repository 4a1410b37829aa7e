package verify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/lakehouse"
)

// The columns that can have statistics, by their paths in the statistics.
var (
	texts = map[string]func(*event.Row) string{
		"event_id":               func(r *event.Row) string { return r.ID },
		"user_identity.email":    func(r *event.Row) string { return r.User.Email },
		"user_identity.id":       func(r *event.Row) string { return r.User.ID },
		"service_name":           func(r *event.Row) string { return r.Service },
		"action_name":            func(r *event.Row) string { return r.Action },
		"request_id":             func(r *event.Row) string { return r.RequestID },
		"response.error_message": func(r *event.Row) string { return r.Response.Error },
		"source_ip_address":      func(r *event.Row) string { return r.SourceIP },
		"user_agent":             func(r *event.Row) string { return r.UserAgent },
		"decision":               func(r *event.Row) string { return r.Decision },
		"statement":              func(r *event.Row) string { return r.Statement },
		"policy_version":         func(r *event.Row) string { return r.PolicyVersion },
	}
	numbers = map[string]func(*event.Row) int64{
		"seq":                  func(r *event.Row) int64 { return r.Seq },
		"response.status_code": func(r *event.Row) int64 { return int64(r.Response.Status) },
		"event_time":           func(r *event.Row) int64 { return r.Time.UnixMilli() },
		"start_time":           func(r *event.Row) int64 { return r.Start.UnixMilli() },
	}
)

// claims returns a test for each thing that the Delta log asserts about a file's rows: their partition date,
// min/max statistics and null counts. Engines skip files by these, so a false claim hides events without touching
// them.
func claims(f table.File) []func(*event.Row) bool {
	all := []func(*event.Row) bool{func(r *event.Row) bool { return r.Date() == f.Date }}
	stats := lakehouse.ParseStats(f.Stats)
	for sign, bounds := range map[int]map[string]any{1: stats.MinValues, -1: stats.MaxValues} {
		walk("", bounds, func(path, bound string) {
			if get := texts[path]; get != nil {
				// A bound may be cut short.
				all = append(all, func(r *event.Row) bool {
					return get(r) == "" || strings.HasPrefix(get(r), bound) || strings.Compare(get(r), bound) == sign
				})
			} else if get := numbers[path]; get != nil {
				n, err := json.Number(bound).Int64()
				if at, notTime := time.Parse(time.RFC3339, bound); notTime == nil {
					n, err = at.UnixMilli(), nil
				}
				all = append(all, func(r *event.Row) bool { return err == nil && cmp.Compare(get(r), n) != -sign })
			}
		})
	}
	walk("", stats.NullCount, func(path, nulls string) {
		if get := texts[path]; get != nil && nulls == fmt.Sprint(f.Rows) {
			all = append(all, func(r *event.Row) bool { return get(r) == "" })
		} else if numbers[path] != nil && nulls != "0" {
			all = append(all, func(*event.Row) bool { return false })
		}
	})
	return all
}

func walk(prefix string, values map[string]any, visit func(path, value string)) {
	for name, value := range values {
		if nested, ok := value.(map[string]any); ok {
			walk(prefix+name+".", nested, visit)
		} else if value != nil {
			visit(prefix+name, fmt.Sprint(value))
		}
	}
}

// sameShape reports whether readers still find each column where the verifier does.
func sameShape(s *lakehouse.Snapshot) bool {
	got, err := json.Marshal(s.Schema())
	want, _ := json.Marshal(table.Schema())
	return err == nil && string(got) == string(want) && s.ColumnMapping() == "" &&
		len(s.PartitionFields()) == 1 && s.Partitioned("event_date")
}
