package textsearch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/charset"
	"github.com/govd/govd/internal/formats/workbook"
)

// delimitedFormats are the extensions of files whose values are set apart from each other.
var delimitedFormats = []string{".csv", ".tsv", ".tab", ".psv", ".json", ".jsonl", ".ndjson", ".xml"}

func fileExtension(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

// holdsRows reports whether a file must be understood, and not only have its bytes searched.
// Checksums and markers, whose names start with . or _, are not loaded.
func holdsRows(name string, o Options) bool {
	named := slices.Contains(delimitedFormats, fileExtension(name)) || fileExtension(name) == ".xlsx"
	return !o.Log && (named || o.Source && strings.IndexAny(path.Base(name), "._") != 0)
}

// decoded searches a file as loading reads it. It fails if the file may hold an
// identifier in a form that neither it nor a search of the bytes would find.
func (f *Finder) decoded(ctx context.Context, name string, content *bufio.Reader, found func(int)) error {
	start, _ := content.Peek(4)
	if len(start) == 0 {
		return nil
	} else if workbook.Is(start) {
		return f.workbook(ctx, content, found)
	}
	text := bufio.NewReader(charset.Encoding{}.NewReader(content))
	start, _ = text.Peek(512)
	if fileExtension(name) == ".xml" || !slices.Contains(delimitedFormats, fileExtension(name)) && bytes.HasPrefix(start, []byte("<?xml")) {
		return f.markup(ctx, text, found)
	}
	err := eachChunk(ctx, text, func(chunk []byte) error {
		f.Each(chunk, found)
		// In CSV that is quoted with apostrophes, o'neil is written o''neil.
		if bytes.Contains(chunk, []byte("''")) {
			f.Each(bytes.ReplaceAll(chunk, []byte("''"), []byte("'")), found)
		}
		if bytes.Contains(chunk, []byte("\x1b$")) { // ISO-2022, whose bytes are all ASCII
			return &charset.Error{}
		}
		return nil
	})
	if err == nil && !slices.Contains(delimitedFormats, fileExtension(name)) {
		return fault.New(fault.Unsupported, "it may have records of fixed width, whose values run together and cannot be searched in full")
	}
	return unreadText(err)
}

func unreadText(err error) error {
	if bad := (*charset.Error)(nil); errors.As(err, &bad) {
		return fault.New(fault.Unsupported, "it is not UTF-8 and has no byte order mark, so it cannot be searched in full")
	}
	return err
}

// markup searches the values of XML, in which entities, comments and CDATA may cut an identifier anywhere.
func (f *Finder) markup(ctx context.Context, text io.Reader, found func(int)) error {
	const longestToken, deepest = 16 << 20, 1000
	limited := &io.LimitedReader{R: text}
	decoder := xml.NewDecoder(limited)
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var value []byte
	for depth := 0; ctx.Err() == nil; {
		limited.N = longestToken
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.CharData:
			value = append(value, token...)
		case xml.StartElement:
			f.Each(value, found)
			for _, attribute := range token.Attr {
				f.Each([]byte(attribute.Value), found)
			}
			depth, value = depth+1, value[:0]
		case xml.EndElement:
			f.Each(value, found)
			depth, value = depth-1, value[:0]
		}
		if errors.Is(err, io.EOF) && limited.N > 0 {
			return nil
		} else if bad := (*charset.Error)(nil); errors.As(err, &bad) {
			return unreadText(err)
		} else if err != nil || depth > deepest || len(value) > longestToken {
			return fault.New(fault.Unsupported, "it is XML that is malformed or declares entities, and cannot be searched in full")
		}
	}
	return ctx.Err()
}

// workbook searches the cells of every sheet, and the bytes of every part: comments, names and unused texts too.
func (f *Finder) workbook(ctx context.Context, content io.Reader, found func(int)) error {
	book, unread := workbook.Open(content)
	if unread != nil {
		return unread
	}
	for _, sheet := range book.Sheets() {
		for row, err := range book.Rows(sheet) {
			if unread = cmp.Or(unread, err); ctx.Err() != nil {
				return ctx.Err()
			}
			for _, cell := range row.Cells {
				f.Each([]byte(cell.Text), found)
			}
		}
	}
	// The numbers in the markup are not values, so there a bare number is no mention.
	inMarkup := f.set.Finder()
	for _, part := range book.Parts {
		unzipped, err := part.Open()
		if err == nil {
			err = inMarkup.stream(ctx, bufio.NewReader(unzipped), found, false)
		}
		unread = cmp.Or(unread, err)
	}
	return unread
}
