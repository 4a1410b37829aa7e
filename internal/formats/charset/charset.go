// Package charset turns the bytes of a user's file into UTF-8. A byte order mark
// or a named encoding decides how. It never guesses, since a wrong guess changes
// people's names without a trace.
package charset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding is a way to store text. The zero value is UTF-8.
type Encoding struct{ other encoding.Encoding }

// Named finds an encoding by its WHATWG label, such as windows-1252. An empty name is UTF-8.
func Named(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return Encoding{}, errors.New("the encoding is not known; examples are utf-16le, windows-1252 and shift_jis")
	} else if found == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{found}, nil
}

// Error says where a file stops being text in the encoding that it was read in.
type Error struct {
	Line int
	// Named is set if the user named an encoding other than UTF-8.
	Named bool
}

// Expected describes what the line should have been, to complete the sentence "line N is not ...".
func (e *Error) Expected() string {
	if e.Named {
		return "text in the encoding given"
	}
	return "UTF-8"
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: it is not %s", e.Line, e.Expected()) }

// NewReader gives the text without its byte order mark. It fails with an *Error
// where a character would be lost.
func (e Encoding) NewReader(content io.Reader) io.Reader {
	var decoder transform.Transformer = transform.Nop
	if e.other != nil {
		decoder = e.other.NewDecoder()
	}
	strict := transform.Chain(withoutReplacing{unicode.BOMOverride(decoder)}, encoding.UTF8Validator)
	return &lineCounter{text: transform.NewReader(content, strict), named: e.other != nil}
}

// ReadAll decodes all of a file that the command line reads itself. Its error names the flag --encoding.
func ReadAll(content io.Reader, name string) (string, error) {
	e, err := Named(name)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(e.NewReader(content))
	if bad := (*Error)(nil); errors.As(err, &bad) {
		return "", fmt.Errorf("%w; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", err)
	}
	return string(text), err
}

var replacement = []byte(string(utf8.RuneError))

// withoutReplacing fails where a decoder has put U+FFFD for bytes that it could not read.
type withoutReplacing struct{ transform.Transformer }

func (w withoutReplacing) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = w.Transformer.Transform(dst, src, atEOF)
	// UTF-8 input is copied unchanged, so a U+FFFD that is also in the input is genuine.
	if at := bytes.Index(dst[:written], replacement); at >= 0 && !bytes.HasSuffix(src[:read], dst[:written]) {
		return at, read, encoding.ErrInvalidUTF8
	}
	return written, read, err
}

// lineCounter adds the line number to a decoder's error. It also refuses a zero byte on the first line, which
// is what UTF-16 without a byte order mark looks like as UTF-8.
type lineCounter struct {
	text           io.Reader
	named          bool
	feeds, returns int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	if c.feeds+c.returns == 0 {
		if at := bytes.IndexAny(p[:n], "\x00\r\n"); at >= 0 && p[at] == 0 {
			n, err = at, encoding.ErrInvalidUTF8
		}
	}
	c.feeds += bytes.Count(p[:n], []byte{'\n'})
	c.returns += bytes.Count(p[:n], []byte{'\r'})
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = &Error{Line: 1 + max(c.feeds, c.returns), Named: c.named}
		c.text = failed{err}
	}
	return n, err
}

// failed is a reader that goes on giving one error.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }
