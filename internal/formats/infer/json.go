package infer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// objects visits a file's records, numbered from 1.
type objects func(ctx context.Context, visit func(n int, record *fastjson.Object) error) error

// surveyObjects makes a column of each member that any record has.
func (f *textFile) surveyObjects(ctx context.Context, each objects) error {
	positions, empty := map[string]int{}, f.options.newGuess()
	empty.untyped = f.format == formatXML
	err := each(ctx, func(n int, record *fastjson.Object) (err error) {
		record.Visit(func(key []byte, v *fastjson.Value) {
			i, known := positions[string(key)]
			if !known && len(f.columns) == maxColumns {
				err = tooWide(f.path)
				return
			} else if !known {
				if i = f.find(memberName(key)); i < 0 {
					i, f.columns = len(f.columns), append(f.columns, &column{name: memberName(key), shape: shape{guess: empty}})
				}
				positions[string(key)] = i
			}
			c := f.columns[i]
			if c.lastObject == n {
				err = fault.New(fault.Data, "record %d of %s has the member %s twice", n, nameOf(f.path), personal.Of(string(key)))
			}
			c.lastObject = n
			c.seeJSON(v, n, 0)
		})
		return err
	})
	f.rows = func(ctx context.Context, visit func(row) error) error {
		r, buffer := row{fields: make([][]byte, len(f.columns)), isJSON: make([]bool, len(f.columns))}, []byte{}
		return each(ctx, func(n int, record *fastjson.Object) error {
			clear(r.fields)
			r.number, buffer = n, buffer[:0]
			record.Visit(func(key []byte, v *fastjson.Value) {
				i, start := positions[string(key)], len(buffer)
				if r.isJSON[i] = v.Type() != fastjson.TypeString; v.Type() == fastjson.TypeNull {
					return
				} else if r.isJSON[i] {
					buffer = v.MarshalTo(buffer)
				} else {
					buffer = append(buffer, v.GetStringBytes()...)
				}
				r.fields[i] = buffer[start:len(buffer):len(buffer)]
			})
			return visit(r)
		})
	}
	return err
}

func memberName(key []byte) string {
	if name := strings.TrimSpace(string(key)); name != "" {
		return name
	}
	return "_c"
}

// surrogateEscapes matches an escaped backslash, a surrogate pair, or half of one.
var surrogateEscapes = regexp.MustCompile(`\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|u[dD][89a-fA-F]..)`)

// withWholeCharacters puts U+FFFD for half a surrogate pair, as in text that was cut inside an emoji.
// The parser would keep the escape as text, or drop the character after it.
func withWholeCharacters(record []byte) []byte {
	if !bytes.Contains(record, []byte(`\ud`)) && !bytes.Contains(record, []byte(`\uD`)) {
		return record
	}
	return surrogateEscapes.ReplaceAllFunc(record, func(escape []byte) []byte {
		if len(escape) == len(`\ufffd`) {
			return []byte(`\ufffd`)
		}
		return escape
	})
}

// eachJSONObject visits a file's objects, which stand one after another or in arrays.
func (f *textFile) eachJSONObject(ctx context.Context, visit func(n int, record *fastjson.Object) error) error {
	in, err := openText(f.path, f.options.encoding)
	if err != nil {
		return err
	}
	defer in.Close()
	n, rest, err := eachJSONLine(ctx, in, visit)
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: rest, N: 2 * maxRecord}
	buffered := bufio.NewReader(limited)
	start, _ := buffered.Peek(512)
	listed, decoder := n == 1 && strings.HasPrefix(strings.TrimSpace(string(start)), "["), json.NewDecoder(buffered)
	var parser fastjson.Parser
	var raw json.RawMessage
	malformed := func(err error) error {
		if coded := (*fault.Error)(nil); errors.As(err, &coded) {
			return err
		} else if limited.N <= 0 {
			return fault.New(fault.LimitExceeded, "record %d of %s is longer than 1.9 MB; "+
				"give the file one record on each line, or one array of them", n, nameOf(f.path))
		}
		return fault.New(fault.Data, "record %d of %s is not valid JSON: %s", n, nameOf(f.path), personal.Of(err.Error()))
	}
	for inside := false; ctx.Err() == nil; {
		if limited.N = 2 * maxRecord; listed && (!inside || !decoder.More()) {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) && !inside {
				return nil
			} else if err == nil && !inside && token != json.Delim('[') {
				err = errors.New("something follows the array")
			}
			if inside = !inside; err != nil {
				return malformed(err)
			}
			continue
		}
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) && !listed {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		v, err := parser.ParseBytes(withWholeCharacters(raw))
		if err != nil {
			return malformed(err)
		}
		if v.Type() != fastjson.TypeObject {
			return fault.New(fault.Data, "record %d of %s is not a JSON object", n, nameOf(f.path))
		}
		if err := visit(n, v.GetObject()); err != nil {
			return err
		}
		n++
	}
	return ctx.Err()
}

// eachJSONLine is the fast path for JSON Lines. It stops at the first line that is not exactly one object,
// and returns the number of the next record and the remaining text.
func eachJSONLine(ctx context.Context, text io.Reader,
	visit func(n int, record *fastjson.Object) error) (n int, rest io.Reader, err error) {
	lines := bufio.NewReaderSize(text, 1<<16)
	var parser fastjson.Parser
	for n = 1; n%1024 != 0 || ctx.Err() == nil; n++ {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return n, nil, err
		}
		var record *fastjson.Value
		// The parser alone lets some malformed JSON pass.
		if err == nil && line[0] == '{' && fastjson.ValidateBytes(line) == nil {
			record, _ = parser.ParseBytes(withWholeCharacters(line))
		}
		if record == nil {
			return n, io.MultiReader(bytes.NewReader(bytes.Clone(line)), lines), nil
		} else if err := visit(n, record.GetObject()); err != nil {
			return n, nil, err
		}
	}
	return n, nil, ctx.Err()
}
