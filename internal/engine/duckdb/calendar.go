package duckdb

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/sql/types"
)

func hasCalendar(t types.Type) bool {
	return t.Contains(types.KindDate) || t.Contains(types.KindTimestamp) || t.Contains(types.KindTimestampNTZ)
}

// readCalendar returns a file's calendar. If the file cannot be opened it returns the zero Calendar, and the
// scan reports the error.
func readCalendar(path string) fileschema.Calendar {
	file, err := os.Open(path)
	if err != nil {
		return fileschema.Calendar{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return fileschema.Calendar{}
	}
	return fileschema.ReadCalendar(file, info.Size())
}

// fromLegacy converts a value of type t from Spark's legacy calendar. Only old values reach Go.
// A stored date is converted as one even if its column has since been widened.
func (r *renderer) fromLegacy(calendar fileschema.Calendar, isDate bool, t types.Type, at string) string {
	first, convert := fileschema.FirstCommonTimestamp, func(args []any) (any, error) { return calendar.Timestamp(args[0].(time.Time)) }
	if isDate {
		first, convert = fileschema.FirstCommonDate, func(args []any) (any, error) {
			return fileschema.FromJulian(args[0].(time.Time)), nil
		}
	}
	call := r.conversion(fmt.Sprint(calendar, isDate, t), &callback{params: []types.Type{t}, result: t, row: convert}, at)
	return fmt.Sprintf("CASE WHEN %[1]s < %[2]s THEN %[3]s ELSE %[1]s END", at, literal(first, t), call)
}

// conversion renders a call of a callback that the whole statement shares for one purpose. Files that need
// the same conversions then get identical SQL, and are read together.
func (r *renderer) conversion(purpose string, c *callback, args ...string) string {
	marks, replacements := make([]string, len(args)), []string{}
	for i, arg := range args {
		marks[i] = fmt.Sprintf("<argument %d>", i)
		replacements = append(replacements, marks[i], arg)
	}
	if r.conversions == nil {
		r.conversions = map[string]string{}
	}
	if r.conversions[purpose] == "" {
		r.conversions[purpose] = r.callback(c, marks, false)
	}
	return strings.NewReplacer(replacements...).Replace(r.conversions[purpose])
}
