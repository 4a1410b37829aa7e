// Package spill keeps bytes outside Go's heap: in an encrypted scratch file, or in memory that is given back at once.
package spill

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"os"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
)

const (
	// PageSize is how many bytes are encrypted together, and so the least that a read decrypts.
	PageSize = 512

	// A stored page is a nonce, the encrypted bytes and their tag. The nonce is the page's number, then a count of
	// the writes to the file, so none is used twice.
	nonceSize  = 12
	storedSize = nonceSize + PageSize + 16

	// writeSize is how many appended bytes wait in memory before they are written.
	writeSize = 256 << 10
)

// File is a sequence of bytes that grows at its end. On disk it is encrypted with AES-GCM, under a key that exists
// only in this process's memory, and it has no name. So nothing of it can be read by anyone else, or after the
// process ends.
//
// Reads may run concurrently with each other, but not with a change. After a failed change, only Close may be called.
type File struct {
	// Dir is the folder in which the file is made, once there is enough to write.
	Dir string

	file   *os.File
	aead   cipher.AEAD
	writes uint64
	// The first written bytes, which are whole pages, are on disk. The others are in tail.
	written      int64
	tail, sealed []byte
}

// Size is the number of bytes appended.
func (f *File) Size() int64 { return f.written + int64(len(f.tail)) }

// Append adds bytes at the end.
func (f *File) Append(data []byte) error {
	for part := range slices.Chunk(data, writeSize) {
		if f.tail = append(f.tail, part...); len(f.tail) < writeSize {
			continue
		}
		if err := f.writePages(f.written/PageSize, f.tail[:writeSize]); err != nil {
			return err
		}
		f.written, f.tail = f.written+writeSize, slices.Delete(f.tail, 0, writeSize)
	}
	return nil
}

// Read returns the bytes from start up to end. They are valid until buffer is used again.
func (f *File) Read(buffer *[]byte, start, end int64) ([]byte, error) {
	if start >= f.written {
		*buffer = append((*buffer)[:0], f.tail[start-f.written:end-f.written]...)
		return *buffer, nil
	}
	first := start / PageSize
	pages := int((min(end, f.written)+PageSize-1)/PageSize - first)
	// The buffer's first part takes the stored pages, and the rest what they decrypt to.
	*buffer = slices.Grow((*buffer)[:0], pages*(storedSize+PageSize))
	stored := (*buffer)[:pages*storedSize]
	if _, err := f.file.ReadAt(stored, first*storedSize); err != nil {
		return nil, failed(err)
	}
	plain := stored[len(stored):]
	for i := range pages {
		page := stored[i*storedSize : (i+1)*storedSize]
		var err error
		binary.BigEndian.PutUint32(page, uint32(first)+uint32(i)) // a page opens only in its own place
		if plain, err = f.aead.Open(plain, page[:nonceSize], page[nonceSize:], nil); err != nil {
			return nil, failed(err)
		}
	}
	plain = append(plain, f.tail[:max(end-f.written, 0)]...)
	return plain[start-first*PageSize : end-first*PageSize], nil
}

// Clear overwrites the bytes from start up to end with zeros.
func (f *File) Clear(start, end int64) error {
	clear(f.tail[max(start-f.written, 0):max(end-f.written, 0)])
	if end = min(end, f.written); start >= end {
		return nil
	}
	first := start / PageSize
	plain, err := f.Read(new([]byte), first*PageSize, (end+PageSize-1)/PageSize*PageSize)
	if err != nil {
		return err
	}
	clear(plain[start-first*PageSize : end-first*PageSize])
	return f.writePages(first, plain)
}

// Close discards the bytes and the key. The File is then empty, and can be used again.
func (f *File) Close() {
	if f.file != nil {
		_ = f.file.Close() // nothing in it is needed any more
	}
	*f = File{Dir: f.Dir}
}

func (f *File) writePages(first int64, plain []byte) error {
	if f.file == nil {
		if err := f.create(); err != nil {
			return failed(err)
		}
	}
	f.writes++
	f.sealed = f.sealed[:0]
	for i := range len(plain) / PageSize {
		f.sealed = binary.BigEndian.AppendUint32(f.sealed, uint32(first)+uint32(i))
		f.sealed = binary.BigEndian.AppendUint64(f.sealed, f.writes)
		f.sealed = f.aead.Seal(f.sealed, f.sealed[len(f.sealed)-nonceSize:], plain[i*PageSize:(i+1)*PageSize], nil)
	}
	if _, err := f.file.WriteAt(f.sealed, first*storedSize); err != nil {
		return failed(err)
	}
	return nil
}

func (f *File) create() error {
	block, err := aes.NewCipher(keys.Random())
	if err != nil {
		return err
	}
	if f.file, err = os.CreateTemp(f.Dir, "vault-"); err != nil {
		return err
	}
	f.aead, err = cipher.NewGCM(block)
	return errors.Join(err, os.Remove(f.file.Name()))
}

func failed(err error) error {
	return fault.New(fault.Unavailable, "cannot use the vault's scratch file in the state folder: %w", err)
}
