package infer

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/charset"
)

// A gzipped file may unpack to maxUnpacked bytes, or to maxRatio times its size.
const (
	maxUnpacked = 1 << 30
	maxRatio    = 200
)

// content is a file's bytes, unpacked.
type content struct {
	io.Reader
	file *os.File
	left int64
	// verbatim is set while the bytes are the file's own.
	verbatim bool
}

func open(path string) (*content, error) {
	size, err := sizeOf(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot open %s", nameOf(path))
	}
	c := &content{Reader: file, file: file, left: max(maxUnpacked, maxRatio*size), verbatim: true}
	var magic [2]byte
	if _, _ = file.ReadAt(magic[:], 0); magic == [2]byte{0x1f, 0x8b} {
		c.verbatim = false
		if c.Reader, err = gzip.NewReader(file); err != nil {
			_ = file.Close()
			return nil, c.damaged()
		}
	}
	return c, nil
}

func (c *content) damaged() error {
	return fault.New(fault.Data, "%s is damaged or cut short", nameOf(c.file.Name()))
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return n, fault.New(fault.LimitExceeded, "%s unpacks to more than %d times its size; unpack it first",
			nameOf(c.file.Name()), maxRatio)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = c.damaged()
	}
	return n, err
}

func (c *content) Close() error { return c.file.Close() }

// text is a file's content as UTF-8.
type text struct {
	io.Closer
	decoded io.Reader
	path    string
}

func openText(path string, from charset.Encoding) (io.ReadCloser, error) {
	c, err := open(path)
	if err != nil {
		return nil, err
	}
	return text{c, from.NewReader(bufio.NewReaderSize(c, 1<<16)), path}, nil
}

func (t text) Read(p []byte) (int, error) {
	n, err := t.decoded.Read(p)
	if err == nil {
		return n, nil
	}
	if bad := (*charset.Error)(nil); errors.As(err, &bad) {
		err = fault.New(fault.Data, "line %d of %s is not %s; save the file as UTF-8, or name its encoding in the "+
			"option encoding, such as 'windows-1252'",
			bad.Line, nameOf(t.path), bad.Expected())
	}
	return n, err
}
