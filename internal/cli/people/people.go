// Package people reads a file of requests as a spreadsheet saves it. Its errors
// name a line and a cause, never a value.
package people

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/govd/govd/internal/api"
	"github.com/govd/govd/internal/requests"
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
	// someone matches what a title must not hold, since it may be a person who would be missed.
	someone = regexp.MustCompile(`@|\+\d|\d{7}`)
)

// Read gives one request a line: cells under a heading, or cells of the form
// TYPE=VALUE. What a line leaves out comes from defaults. encoding may be empty,
// for UTF-8 or what a byte order mark says. identityTypes is asked only about a
// column that may be either the case reference or an identity.
func Read(content []byte, encoding string, defaults api.SubjectRequest, identityTypes func() ([]string, error)) (lines []Line, err error) {
	if content, err = decode(content, encoding); err != nil {
		return nil, err
	}
	records, heading, err := split(content)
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

func decode(content []byte, encoding string) ([]byte, error) {
	var fallback transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, errors.New("the encoding is not known; an example is windows-1252")
		}
		fallback = named.NewDecoder()
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(fallback), content)
	content = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	content = bytes.TrimRight(content, "\x1a")
	if i := bytes.IndexAny(content, string(utf8.RuneError)+"\x00"); i >= 0 {
		return nil, fmt.Errorf("line %d: it is not UTF-8; save the file as CSV UTF-8, or name its encoding, as in --encoding windows-1252", 1+bytes.Count(content[:i], []byte("\n")))
	}
	return content, err
}

// split finds the separator under which a line is a heading, and returns the
// lines below it. Failing that, there is no heading.
func split(content []byte) (records []record, heading []string, err error) {
	for _, strict := range []bool{true, false} {
		for _, separator := range ",;\t|" {
			records, err := parse(content, separator)
			at := slices.IndexFunc(records, func(r record) bool { return isHeading(r.cells, strict) })
			if at < 0 || !strict && at > 0 {
				continue
			}
			for _, title := range records[:at] {
				if someone.MatchString(strings.Join(title.cells, " ")) {
					return nil, nil, fmt.Errorf("line %d: it is above the heading, and may name someone", title.line)
				}
			}
			for _, cell := range records[at].cells {
				heading = append(heading, columnName(cell))
			}
			return records[at+1:], heading, err
		}
	}
	separator := ','
	if i := bytes.IndexAny(content, ",;\t"); i >= 0 {
		separator = rune(content[i])
	}
	records, err = parse(content, separator)
	return records, nil, err
}

// parse returns the lines that are not empty, up to any error.
func parse(content []byte, separator rune) (records []record, err error) {
	r := csv.NewReader(bytes.NewReader(content))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	for {
		cells, err := r.Read()
		if bad := (*csv.ParseError)(nil); errors.As(err, &bad) {
			return records, fmt.Errorf("line %d: %w", bad.StartLine, bad.Err)
		} else if errors.Is(err, io.EOF) {
			return records, nil
		}
		for i := range cells {
			cells[i] = strings.Trim(strings.TrimSpace(cells[i]), "\u200b\ufeff")
		}
		if line, _ := r.FieldPos(0); strings.Join(cells, "") != "" {
			records = append(records, record{line, cells})
		}
	}
}

// isHeading reports whether every cell is a label, and if strict, one a type of
// identity that needs no tag.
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
	"subject_request_type": "type", "request_type": "type", "subject_request_id": "request_id", "submitted_time": "received", "date_received": "received",
}

func columnName(cell string) string {
	name := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(cell), "-", " ")), "_")
	if synonyms[name] != "" {
		return synonyms[name]
	}
	return name
}
