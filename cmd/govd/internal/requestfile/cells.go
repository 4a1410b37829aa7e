package requestfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/pii/identifier"
)

func (l *Line) fill(cells, heading []string, identityTypes func() ([]string, error)) (err error) {
	for i, cell := range cells {
		switch parts := typedValue.FindStringSubmatch(cell); {
		case cell == "":
		case heading == nil && parts != nil:
			err = l.set(columnName(parts[1]), strings.TrimSpace(parts[2]), identityTypes)
		case heading == nil:
			err = errors.New("expected a heading of identity types, such as `email,phone`, or cells of the form TYPE=VALUE")
		case i >= len(heading) || heading[i] == "":
			err = errors.New("a value has no heading above it")
		case columnName(cell) == heading[i]:
			err = errors.New("the heading is repeated")
		default:
			err = l.set(heading[i], cell, identityTypes)
		}
		if err != nil {
			return err
		}
	}
	if l.Identities == nil {
		return errors.New("it has no identity")
	}
	return nil
}

// caseColumns are the headings for the case reference, unless some table uses that name as an identity type.
var caseColumns = []string{"case", "case_reference"}

func (l *Line) set(column, cell string, identityTypes func() ([]string, error)) (err error) {
	// Strip the ' or ="…" with which spreadsheets mark a cell as text.
	if inner, quoted := strings.CutPrefix(cell, `="`); quoted {
		cell = strings.TrimSuffix(inner, `"`)
	}
	if !strings.HasSuffix(cell, "'") {
		cell = strings.TrimPrefix(cell, "'")
	}
	fields := map[string]*string{"type": &l.Type, "regulation": &l.Regulation,
		"purpose": &l.Purpose, "request_id": &l.ID, "identity_check": &l.IdentityCheck}
	if slices.Contains(caseColumns, column) {
		types, err := identityTypes()
		if err != nil {
			return err
		} else if !slices.Contains(types, column) {
			fields[column] = &l.Case
		}
	}
	switch {
	case column == "type" || column == "regulation":
		*fields[column] = strings.ToLower(cell)
	case fields[column] != nil:
		*fields[column] = cell
	case column == "received":
		l.Submitted, err = day(cell)
	case strings.HasPrefix(cell, "#"), slices.Contains([]string{"n/a", "na", "null", "none", "-"}, strings.ToLower(cell)):
		err = fmt.Errorf("the %s is a placeholder; leave the cell empty", column)
	default:
		// The server cleans the value in the same way. Checking here lets the error name the line.
		if _, err := identifier.Clean(column, cell); err != nil {
			return fmt.Errorf("the %s %w", column, err)
		}
		l.Identities = append(l.Identities, api.Identity{Type: column, Value: cell})
	}
	return err
}

// day parses a date. It refuses an ambiguous one such as 01/02/2026.
func day(cell string) (found time.Time, err error) {
	for _, layout := range []string{"2006-1-2", "2006/1/2", "20060102",
		"2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2, 2006", "January 2, 2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04:05", "T15:04:05Z07:00"} {
			t, err := time.Parse(layout+clock, cell)
			if err == nil && !found.IsZero() && !found.Equal(t) {
				return t, errors.New("the date received could be day first or month first; write it as 2026-01-31")
			} else if err == nil {
				found = t
			}
		}
	}
	if found.IsZero() {
		return found, errors.New("the date received cannot be read; write it as 2026-01-31")
	}
	return found, nil
}
