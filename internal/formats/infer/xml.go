package infer

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// element is a row of XML, or a part of one. It has either text or members. Its
// members are its attributes, its elements, and any text beside those.
type element struct {
	name, text string
	members    []*element
}

const (
	instanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"
	xmlSpace          = " \t\r\n"
)

// xmlReader reads one file. It follows no reference to another, and expands no entity that a file declares.
type xmlReader struct {
	*textFile
	decoder *xml.Decoder
	// limited caps the bytes that the next row, or the next token outside a row, may use.
	limited *io.LimitedReader
}

// eachXMLRow visits the elements that are named by the option rowTag, wherever they are.
func (f *textFile) eachXMLRow(ctx context.Context, visit func(n int, row *element) error) error {
	in, err := openText(f.path, f.options.encoding)
	if err != nil {
		return err
	}
	defer in.Close()
	r := xmlReader{textFile: f, limited: &io.LimitedReader{R: in}}
	r.decoder = xml.NewDecoder(r.limited)
	r.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	// Until a row is found, the commonest element nearest to the top is kept as a suggestion.
	var likely rowTagGuess
	for rows, depth := 0, 0; ctx.Err() == nil; {
		r.limited.N = 2 * maxRecord
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) && r.limited.N > 0 {
			if rows == 0 && likely.name != "" {
				return fault.New(fault.Invalid, "no element of %s is named by the option rowTag; "+
					"give the name of those that are rows, perhaps rowTag => '%s'",
					nameOf(f.path), personal.Of(likely.name))
			}
			return nil
		} else if err != nil {
			return r.malformed(err)
		}
		switch tag := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if tag.Name.Local != f.options.rowTag {
				if depth++; depth > maxNesting {
					return r.tooDeep()
				} else if rows == 0 {
					likely.see(tag, depth)
				}
				continue
			}
			row, err := r.element(tag, 0)
			if rows++; err == nil {
				err = visit(rows, row)
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// rowTagGuess finds a name to suggest: the outermost that is repeated, or else that of the root's first child.
type rowTagGuess struct {
	name          string
	repeatedDepth int
	last          [maxNesting + 2]string
}

func (g *rowTagGuess) see(tag xml.StartElement, depth int) {
	if g.last[depth] == tag.Name.Local && (g.repeatedDepth == 0 || depth < g.repeatedDepth) {
		g.name, g.repeatedDepth = tag.Name.Local, depth
	} else if g.name == "" && depth > 1 {
		g.name = tag.Name.Local
	}
	g.last[depth], g.last[depth+1] = tag.Name.Local, ""
}

// element reads up to the end of the element that a tag opens.
func (r xmlReader) element(tag xml.StartElement, depth int) (*element, error) {
	if depth > maxNesting {
		return nil, r.tooDeep()
	}
	e, o := &element{name: tag.Name.Local}, r.options
	for _, a := range tag.Attr {
		// Namespaces, xsi:nil and xsi:schemaLocation are not data.
		if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" && (a.Name.Space != instanceNamespace || a.Name.Local == "type") {
			e.members = append(e.members, &element{name: o.attributePrefix + a.Name.Local, text: a.Value})
		}
	}
	var text []byte
	takeText := func(keepSpaces bool) (taken string) {
		if taken, text = string(text), text[:0]; !keepSpaces {
			taken = strings.Trim(taken, xmlSpace)
		}
		return taken
	}
	addText := func() {
		if piece := takeText(o.keepSpaces); strings.Trim(piece, xmlSpace) != "" {
			e.members = append(e.members, &element{name: o.valueTag, text: piece})
		}
	}
	for {
		token, err := r.decoder.Token()
		if err != nil {
			return nil, r.malformed(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			addText()
			member, err := r.element(token, depth+1)
			if err != nil {
				return nil, err
			}
			e.members = append(e.members, member)
		case xml.EndElement:
			if e.members == nil && depth > 0 {
				e.text = takeText(o.keepSpaces)
			}
			addText()
			return e, nil
		}
	}
}

func (r xmlReader) tooDeep() error {
	line, _ := r.decoder.InputPos()
	return fault.New(fault.LimitExceeded, "line %d of %s nests more than %d levels deep", line, nameOf(r.path), maxNesting)
}

func (r xmlReader) malformed(err error) error {
	line, _ := r.decoder.InputPos()
	if coded := (*fault.Error)(nil); errors.As(err, &coded) {
		return err
	} else if r.limited.N <= 0 {
		return fault.New(fault.LimitExceeded, "the element at line %d of %s is longer than 1.9 MB; "+
			"the option rowTag names the element of one row", line, nameOf(r.path))
	} else if syntax := (*xml.SyntaxError)(nil); errors.As(err, &syntax) {
		err = errors.New(syntax.Msg)
	}
	return fault.New(fault.Data, "line %d of %s is not XML that govd reads: %s", line, nameOf(r.path), personal.Of(err.Error()))
}
