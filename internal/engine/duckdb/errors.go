package duckdb

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

var (
	// An error raised by a function's SQL template starts with a class in brackets, and holds no value.
	classed = regexp.MustCompile(`^\[[A-Z_.]+\] `)
	// What DuckDB adds about the SQL that it was given.
	aboutSQL = regexp.MustCompile(`(?s)\n.*| when casting from source column.*| in expression .*`)
	diskFull = regexp.MustCompile(`No space left on device|File too large|Dis[ck] quota exceeded`)
	filePath = regexp.MustCompile(`["'](/[^"']*)["']|(?:^|\s)(/\S+)`)
)

// explain turns DuckDB's message into an error for the caller. If the plan
// withholds rows or values, the error shows no value: it might be a withheld
// one, on which a filter, a mask or a view has failed.
func (r *rows) explain(message string) error {
	if err := interruption(r.ctx); err != nil {
		return err
	}
	for _, c := range r.renderer.calls {
		if failure := c.failure.Load(); failure != nil && strings.Contains(message, c.marker()) {
			if r.heavy = r.heavy || errors.Is(failure, errOutOfMemory); r.fenced && c.keyed == nil && !errors.Is(failure, errOutOfMemory) {
				return fault.New(failure.Code, "%s", failure.Error())
			}
			return failure
		}
	}
	kind, detail, _ := strings.Cut(message, " Error: ")
	detail = aboutSQL.ReplaceAllString(detail, "")
	var file string
	if m := filePath.FindStringSubmatch(detail); m != nil {
		file = path.Base(m[1] + m[2])
	}
	data := func(class, summary string) error {
		if r.fenced {
			return fault.New(fault.Data, "[%s] %s", class, summary)
		}
		return fault.New(fault.Data, "[%s] %s: %.300s", class, summary, personal.Of(detail))
	}
	switch {
	case kind == "Out of Memory" && strings.Contains(message, "max_temp_directory_size"):
		return fault.New(fault.LimitExceeded, "the statement needs more memory than the engine may use, "+
			"and more disk than it may spill to; narrow it")
	// An allocation can fail anywhere, even while DuckDB writes a message.
	case kind == "Out of Memory", message == "", message == "std::bad_alloc",
		(kind == "INTERNAL" || kind == "Invalid") && strings.Contains(message, "std::bad_alloc"):
		r.heavy = true
		return errOutOfMemory
	case kind == "Invalid Input" && classed.MatchString(detail):
		return fault.New(fault.Data, "%s", detail)
	case kind == "Permission":
		return fault.New(fault.PermissionDenied, "the file %s is outside the directories that the engine may use", personal.Of(file))
	case kind == "IO" && diskFull.MatchString(detail):
		return fault.New(fault.Unavailable, "the engine cannot write its files: the disk is full, or a limit on their size was reached")
	case strings.Contains(message, "CSV"):
		return data("MALFORMED_RECORD", "a CSV file does not match its columns or options")
	case slices.Contains(r.renderer.unchecked, file) && kind != "Conversion":
		return fault.New(fault.Data, "the file %s is damaged or has gone", personal.Of(file))
	case r.renderer.unchecked != nil && file == "" && (kind == "Invalid" || kind == "IO" || kind == "Serialization"):
		return fault.New(fault.Data, "a Parquet file that the statement reads is damaged")
	case kind == "IO", file != "" && strings.Contains(strings.ToLower(detail), "file") && kind != "Conversion":
		return fault.New(fault.Corrupt, "the file %s is missing, damaged or cannot be written", personal.Of(file))
	case strings.HasPrefix(detail, "Division by zero"):
		return fault.New(fault.Data, "[DIVIDE_BY_ZERO] division by zero; try_divide and try_mod give NULL instead")
	case strings.HasPrefix(detail, "More than one row"):
		return fault.New(fault.Data, "[SCALAR_SUBQUERY_TOO_MANY_ROWS] a subquery that is used as a value gave more than one row")
	case kind == "Out of Range":
		return data("ARITHMETIC_OVERFLOW", "a result is out of range")
	case kind == "Conversion":
		return data("CAST_OVERFLOW", "a value does not fit its new type")
	case kind == "Invalid Input":
		return data("INVALID_PARAMETER_VALUE", "a function cannot take one of its values")
	case strings.Contains(message, "expression depth"), strings.Contains(message, "stack depth"):
		return fault.New(fault.LimitExceeded, "the statement nests too deeply once its views and functions are expanded")
	case r.fenced && kind != "Binder" && kind != "Not implemented":
		return fault.New(fault.Internal, "the engine failed")
	case kind == "Binder", kind == "Not implemented":
		return fault.New(fault.Unsupported, "the engine cannot run this statement: %.200s", personal.Of(hideSQL(detail)))
	}
	return fault.New(fault.Internal, "the engine failed: %.200s", personal.Of(kind+": "+hideSQL(detail)))
}

// interruption is why a context has ended, or nil if it has not.
func interruption(ctx context.Context) error {
	if cause := context.Cause(ctx); cause == nil || errors.As(cause, new(*fault.Error)) {
		return cause
	}
	return fault.From(ctx.Err())
}

// hideSQL drops a message's quotations, which may be of the rendered statement.
func hideSQL(detail string) string {
	if i := strings.IndexAny(detail, `"'`); i >= 0 {
		return detail[:i] + "…"
	}
	return detail
}
