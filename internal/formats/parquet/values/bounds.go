package values

import (
	"bufio"
	"context"
	"encoding/ascii85"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/variant"

	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Bound is a minimum or a maximum that a Delta log keeps of a data file.
type Bound struct {
	// Path is the data file's, as the log spells it.
	Path string
	// Column is the key of the top-level column that the bound belongs to, even if the bound is for a nested
	// field.
	Column string
	Text   string
	// String is set unless the bound is known to be of another type, and InVariant if it is of a path in a variant.
	String, InVariant bool
}

// EachBound visits the bounds in any file under _delta_log: a commit, a checkpoint of either form, a sidecar
// or a checksum file. It stops without error at the first text that is not valid JSON.
func EachBound(ctx context.Context, store storage.Store, name string, visit func(Bound)) error {
	stored, err := store.Open(ctx, name)
	if err != nil {
		return err
	}
	defer stored.Close()
	content := bufio.NewReader(io.NewSectionReader(stored, 0, stored.Info().Size))
	if magic, _ := content.Peek(4); string(magic) == "PAR1" {
		return eachBoundInParquet(ctx, store, name, visit)
	}
	for decoder := json.NewDecoder(content); ctx.Err() == nil; {
		var entry logEntry
		switch err := decoder.Decode(&entry); {
		case err == nil, errors.As(err, new(*json.UnmarshalTypeError)):
			entry.eachBound(visit)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(*json.SyntaxError)):
			return nil
		default:
			return err
		}
	}
	return ctx.Err()
}

// logEntry is a line of a commit, a checksum file, or what either says of one data file.
type logEntry struct {
	Add, Remove *logEntry
	AllFiles    []*logEntry
	Path, Stats string
}

func (e *logEntry) eachBound(visit func(Bound)) {
	if e == nil {
		return
	}
	for _, inner := range append(e.AllFiles, e.Add, e.Remove) {
		inner.eachBound(visit)
	}
	if e.Stats == "" {
		return
	}
	stats := lakehouse.ParseStats(e.Stats)
	for _, bounds := range []map[string]any{stats.MinValues, stats.MaxValues} {
		for column, bound := range bounds {
			eachInBound(bound, Bound{Path: e.Path, Column: strings.ToLower(column)}, visit)
		}
	}
}

// eachInBound visits the scalars of decoded JSON.
func eachInBound(value any, b Bound, visit func(Bound)) {
	switch v := value.(type) {
	case map[string]any:
		for _, inner := range v {
			eachInBound(inner, b, visit)
		}
	case []any:
		for _, inner := range v {
			eachInBound(inner, b, visit)
		}
	case json.Number:
		b.Text = FromLog(lakehouse.Type{Name: "decimal"}, string(v))
		visit(b)
	case string:
		b.Text, b.String = v, true
		visit(b)
		if decoded, ok := variantInZ85(v); ok {
			eachScalar(decoded, func(text string, isString bool) {
				visit(Bound{Path: b.Path, Column: b.Column, Text: text, String: isString, InVariant: true})
			})
		}
	}
}

func eachBoundInParquet(ctx context.Context, store storage.Store, name string, visit func(Bound)) error {
	f, err := Open(ctx, store, name, nil)
	if err != nil {
		return err
	}
	defer f.Close()
	at := func(l *Leaf, depth int, name string) bool { return len(l.Steps) > depth && l.Steps[depth].Name == name }
	for _, action := range []string{"add", "remove"} {
		paths := map[int64]string{}
		for _, l := range f.Leaves {
			if err == nil && l.Column == action && at(l, 1, "path") {
				err = f.Read(ctx, l, nil, func(row int64, text []byte) { paths[row] = string(text) })
			}
		}
		for _, l := range f.Leaves {
			switch {
			case err != nil || l.Column != action:
			case at(l, 1, "stats"):
				err = f.Read(ctx, l, nil, func(row int64, text []byte) {
					(&logEntry{Path: paths[row], Stats: string(text)}).eachBound(visit)
				})
			case at(l, 1, "stats_parsed") && len(l.Steps) > 3 && (at(l, 2, "minvalues") || at(l, 2, "maxvalues")):
				err = f.Read(ctx, l, nil, func(row int64, text []byte) {
					b := Bound{Path: paths[row], Column: l.Steps[3].Name, Text: string(text), String: l.Text, InVariant: l.IsVariant()}
					if document, ok := decode(text); ok && l.IsVariant() {
						eachInBound(document, b, visit)
					} else if l.Text {
						eachInBound(b.Text, b, visit)
					} else {
						visit(b)
					}
				})
			}
		}
	}
	return err
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// variantInZ85 decodes the bounds of a variant's paths, if that is what a text is. Spark
// writes the metadata and then the value; the protocol's examples have the value first, or apart.
func variantInZ85(text string) (_ variant.Value, ok bool) {
	// Z85 is Ascii85 with other digits.
	digits := []byte(text)
	for i, c := range digits {
		digit := strings.IndexByte(z85Digits, c)
		if digit < 0 {
			return variant.Null(), false
		}
		digits[i] = '!' + byte(digit)
	}
	raw := make([]byte, len(digits)+4)
	n, _, err := ascii85.Decode(raw, digits, true)
	if err != nil || n == 0 {
		return variant.Null(), false
	}
	if names, err := variant.DecodeMetadata(raw[:n]); err == nil {
		// A header, then a count and one more offset than names, each as wide as the header says, and then the names.
		length := 1 + (int(raw[0]>>6)+1)*(len(names.Strings)+2) + len(strings.Join(names.Strings, ""))
		decoded, err := variant.Decode(names, raw[min(length, n):n])
		return decoded, err == nil
	}
	if variant.BasicType(raw[0]&3) != variant.BasicObject {
		return variant.Null(), false
	}
	decoded, err := variant.Decode(anyNames(), raw[:n])
	return decoded, err == nil
}
