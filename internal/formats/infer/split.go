package infer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

// maxRecord is the longest row, in bytes, that the engine reads.
const maxRecord = 1_900_000

var (
	errOpenQuote  = errors.New("a quote is never closed; if the file does not quote in the usual way, give the option quote or escape")
	errAfterQuote = errors.New("text follows a closing quote; a quote inside a quoted value is written twice, " +
		"or after the backslash that the option escape names")
	errLongRecord = errors.New("the row is longer than 1.9 MB, or a quote is never closed")
)

// quoting is how values are quoted. With no quote, none is. With no escape, a quote inside a value is written twice.
type quoting struct{ quote, escape byte }

var usualQuoting = quoting{quote: '"'}

// splitter splits CSV into records. Unlike encoding/csv, it accepts any line ending, accepts a quote inside
// an unquoted value while still refusing an unclosed quote, and avoids copying.
type splitter struct {
	in        io.Reader
	separator byte
	quoting
	// padded drops the spaces that follow a separator.
	padded bool

	buffer, unread []byte
	ended          bool
	stops          [256]bool

	// The last record: its fields, its bytes, and the line that it starts on.
	fields [][]byte
	raw    []byte
	line   int
	lines  int
	// endings has a bit for each kind of line ending, and unusual is set by
	// anything that RFC 4180 does not allow.
	endings uint8
	unusual bool
}

func newSplitter(in io.Reader, separator byte, q quoting, padded bool) *splitter {
	s := &splitter{in: in, separator: separator, quoting: q, padded: padded, unusual: padded, buffer: make([]byte, 1<<16)}
	s.stops[separator], s.stops['\n'], s.stops['\r'] = true, true, true
	if q.quote != 0 {
		s.stops[q.quote] = true
	}
	return s
}

// next reads a record, which is good until the next call. It ends with io.EOF.
func (s *splitter) next() error {
	for s.line = s.lines + 1; ; {
		if len(s.unread) == 0 && s.ended {
			return io.EOF
		}
		if done, err := s.cut(); done || err != nil {
			return err
		}
		if len(s.unread) >= maxRecord {
			return errLongRecord
		}
		if len(s.unread) == len(s.buffer) {
			s.buffer = make([]byte, min(2*len(s.buffer), maxRecord))
		}
		kept := copy(s.buffer, s.unread)
		n, err := io.ReadFull(s.in, s.buffer[kept:])
		if s.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !s.ended {
			return err
		}
		s.unread = s.buffer[:kept+n]
	}
}

// cut takes a record from what has been read, or reports that more is needed.
func (s *splitter) cut() (done bool, err error) {
	b, fields, breaks, stops, quote := s.unread, s.fields[:0], 1, &s.stops, s.quote
	for i := 0; ; i++ {
		for s.padded && i < len(b) && b[i] == ' ' {
			i++
		}
		start := i
		if i < len(b) && b[i] == quote && quote != 0 {
			value, n := s.unquote(b[i:])
			if n == 0 && s.ended {
				return false, errOpenQuote
			} else if n == 0 {
				return false, nil
			}
			for i += n; i < len(b) && b[i] == ' ' && s.separator != ' '; i++ {
				s.unusual = true
			}
			if i < len(b) && (!stops[b[i]] || b[i] == quote) {
				return false, errAfterQuote
			}
			fields, breaks = append(fields, value), breaks+bytes.Count(value, []byte{'\n'})
		} else {
			escaped := false
			for ; ; i++ {
				if i = s.nextStop(b, i); i == len(b) || b[i] != quote || quote == 0 {
					break
				}
				s.unusual, escaped = true, escaped || s.escape != 0 && b[i-1] == s.escape
			}
			// Spark leaves a bare value's backslashes alone, and quotes any value with a quote. Python's csv does neither.
			if fields = append(fields, b[start:i]); escaped {
				fields[len(fields)-1], _ = s.unescape(b[start:i], false)
			}
		}
		switch {
		case i < len(b) && b[i] == s.separator:
			continue
		case i+1 >= len(b) && !s.ended:
			return false, nil
		case i == len(b):
		case b[i] == '\n':
			s.endings, i = s.endings|1, i+1
		case i+1 < len(b) && b[i+1] == '\n':
			s.endings, i = s.endings|2, i+2
		default:
			s.unusual, i = true, i+1
		}
		s.fields, s.raw, s.unread, s.lines = fields, b[:i], b[i:], s.lines+breaks
		return true, nil
	}
}

// nextStop finds the first separator, quote or line break from i on, or else the end of b.
// Most of a load's survey is spent here, so it looks at eight bytes at a time.
func (s *splitter) nextStop(b []byte, i int) int {
	const eachByte, highBits = 0x0101010101010101, 0x8080808080808080
	// below sets the high bit of the first byte that is less than n, and perhaps of later ones.
	below := func(word, n uint64) uint64 { return (word - n*eachByte) &^ word & highBits }
	separators, quotes := uint64(s.separator)*eachByte, uint64(s.quote)*eachByte
	for ; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		if found := below(word^separators, 1) | below(word^quotes, 1) | below(word, '\r'+1); found != 0 {
			i += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for i < len(b) && !s.stops[b[i]] {
		i++
	}
	return i
}

// unquote reads the quoted value that b starts with. n is 0 if it does not end.
func (q quoting) unquote(b []byte) (value []byte, n int) {
	if q.escape != 0 {
		if value, n = q.unescape(b[1:], true); n == len(b)-1 {
			return nil, 0
		}
		return value, n + 2
	}
	for doubled, i := false, 1; ; doubled, i = true, i+1 {
		at := bytes.IndexByte(b[i:], q.quote)
		if at < 0 {
			return nil, 0
		}
		if i += at + 1; i < len(b) && b[i] == q.quote {
			continue
		}
		if value = b[1 : i-1]; doubled {
			value = bytes.ReplaceAll(value, []byte{q.quote, q.quote}, []byte{q.quote})
		}
		return value, i
	}
}

// unescape reads n bytes: all of b, or up to a closing quote. Before anything but a quote or itself, the escape stands for itself.
func (q quoting) unescape(b []byte, quoted bool) (value []byte, n int) {
	for value = []byte{}; n < len(b) && (!quoted || b[n] != q.quote); n++ {
		if b[n] == q.escape && n+1 < len(b) && (b[n+1] == q.quote || b[n+1] == q.escape) {
			n++
		}
		value = append(value, b[n])
	}
	return value, n
}
