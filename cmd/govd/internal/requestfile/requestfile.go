// Package requestfile reads a file of requests as a spreadsheet saves it. Its errors
// name a line and a cause, never a value.
package requestfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/govd/govd/internal/formats/charset"
	"github.com/govd/govd/internal/formats/workbook"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/server/api"
)

// Line is one request, and where it was.
type Line struct {
	Number int
	api.SubjectRequest
}

type record struct {
	line  int
	cells []string
}

var (
	label      = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	typedValue = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_]*)\s*=(.+)$`)
	// someone matches an email address, a phone number or a long id. A title line above the heading must not contain
	// one, since that person's request would be missed.
	someone = regexp.MustCompile(`@|\+\d|\d{7}`)
)

// File is a file of requests: CSV, or an Excel workbook.
type File struct {
	Content []byte
	// Encoding may be empty, for UTF-8 or what a byte order mark says.
	Encoding string
	// Sheet may be empty, unless several sheets have values.
	Sheet string
}

// Read returns one request for each line of a file, which has cells under a heading or cells of the form TYPE=VALUE.
// What a line leaves out comes from defaults. identityTypes is called only for a column that could be either the case
// reference or an identity.
func Read(file File, defaults api.SubjectRequest, identityTypes func() ([]string, error)) (lines []Line, err error) {
	read := readCSV
	if workbook.Is(file.Content) {
		read = readWorkbook
	}
	records, heading, err := read(file)
	if err != nil {
		return nil, err
	}
	identityTypes = sync.OnceValues(identityTypes)
	for _, r := range records {
		line := Line{r.line, defaults}
		if err := line.fill(r.cells, heading, identityTypes); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return nil, errors.New("it names nobody")
	}
	return lines, nil
}

// readCSV tries each separator until a line parses as a heading, and returns the lines below that heading. If none
// does, it returns all lines and a nil heading.
func readCSV(file File) (records []record, heading []string, err error) {
	content, err := charset.ReadAll(bytes.NewReader(file.Content), file.Encoding)
	if err != nil {
		return nil, nil, err
	}
	content = strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), "\x1a")
	if i := strings.IndexAny(content, "\uFFFD\x00"); i >= 0 {
		return nil, nil, fmt.Errorf("line %d: it has a character that was lost when the file was saved",
			1+strings.Count(content[:i], "\n"))
	}
	for _, strict := range []bool{true, false} {
		for _, separator := range ",;\t|" {
			all, malformed := parse(content, separator)
			if records, heading, err = belowHeading(all, strict); heading != nil || err != nil {
				return records, heading, cmp.Or(err, malformed)
			}
		}
	}
	separator := ','
	if i := strings.IndexAny(content, ",;\t"); i >= 0 {
		separator = rune(content[i])
	}
	records, err = parse(content, separator)
	return records, nil, err
}

// belowHeading finds the heading, and returns the records below it. heading is nil if no record is one. Title lines
// may come before the heading only if strict is set; see isHeading.
func belowHeading(all []record, strict bool) (records []record, heading []string, err error) {
	at := slices.IndexFunc(all, func(r record) bool { return isHeading(r.cells, strict) })
	if at < 0 || !strict && at > 0 {
		return nil, nil, nil
	}
	for _, title := range all[:at] {
		if someone.MatchString(strings.Join(title.cells, " ")) {
			return nil, nil, fmt.Errorf("line %d: it is above the heading, and may name someone", title.line)
		}
	}
	for _, cell := range all[at].cells {
		heading = append(heading, columnName(cell))
	}
	return all[at+1:], heading, nil
}

func trimCell(cell string) string { return strings.Trim(strings.TrimSpace(cell), "\u200b\ufeff") }

// parse returns the lines that are not empty, up to any error.
func parse(content string, separator rune) (records []record, err error) {
	r := csv.NewReader(strings.NewReader(content))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	for {
		cells, err := r.Read()
		if bad := (*csv.ParseError)(nil); errors.As(err, &bad) {
			return records, fmt.Errorf("line %d: %w", bad.StartLine, bad.Err)
		} else if errors.Is(err, io.EOF) {
			return records, nil
		}
		for i := range cells {
			cells[i] = trimCell(cells[i])
		}
		if line, _ := r.FieldPos(0); strings.Join(cells, "") != "" {
			records = append(records, record{line, cells})
		}
	}
}

// isHeading reports whether every non-empty cell looks like a column name. If strict is set, one cell must also be a
// built-in identity type.
func isHeading(cells []string, strict bool) bool {
	known := !strict
	for _, cell := range cells {
		name := columnName(cell)
		if cell != "" && !label.MatchString(name) {
			return false
		}
		known = known || slices.Contains(requests.KnownIdentityTypes, name)
	}
	return known
}

var synonyms = map[string]string{
	"e_mail": "email", "email_address": "email", "e_mail_address": "email", "phone_number": "phone", "telephone": "phone",
	"subject_request_type": "type", "request_type": "type", "subject_request_id": "request_id",
	"submitted_time": "received", "date_received": "received",
}

func columnName(cell string) string {
	name := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(cell), "-", " ")), "_")
	if synonyms[name] != "" {
		return synonyms[name]
	}
	return name
}
