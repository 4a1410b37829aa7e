package verify

import (
	"bufio"
	"errors"
	"io"
	"os"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/audit/internal/tree"
)

// spool is a temporary file of leaf hashes, each at the offset given by its seq. It lets events be read in any
// order in constant memory.
type spool struct {
	file *os.File
	run  []byte // consecutive leaves not yet written
	next int64  // the seq that would extend run
}

// scratch is a file that has no name, so nothing outlives the process.
func scratch() (*os.File, error) {
	f, err := os.CreateTemp("", "govd-verify-")
	if err == nil {
		if err = os.Remove(f.Name()); err != nil {
			err = errors.Join(err, f.Close())
		}
	}
	return f, err
}

func (s *spool) put(seq int64, leaf tlog.Hash) (err error) {
	if seq != s.next || len(s.run) >= 1<<20 {
		err = s.flush()
	}
	s.run, s.next = append(s.run, leaf[:]...), seq+1
	return err
}

func (s *spool) flush() (err error) {
	if len(s.run) > 0 {
		_, err = s.file.WriteAt(s.run, (s.next-1)*tlog.HashSize-int64(len(s.run)))
		s.run = s.run[:0]
	}
	return err
}

func (s *spool) section(first, last int64) *io.SectionReader {
	return io.NewSectionReader(s.file, (first-1)*tlog.HashSize, (last-first+1)*tlog.HashSize)
}

// extend appends the leaves from seq first through last to a frontier. A missing leaf counts as a zero hash.
func (s *spool) extend(f *tree.Frontier, first, last int64) error {
	if err := s.flush(); err != nil {
		return err
	}
	r := bufio.NewReader(s.section(first, last))
	for seq := first; seq <= last; seq++ {
		var leaf tlog.Hash
		if _, err := io.ReadFull(r, leaf[:]); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		f.Append(leaf, nil)
	}
	return nil
}

func (s *spool) root(first, last int64) (tlog.Hash, error) {
	var f tree.Frontier
	err := s.extend(&f, first, last)
	return f.Root(), err
}
