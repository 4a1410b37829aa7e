// Package backup is the file format of a backup: one line of JSON with the
// format's version and a digest, and then the metastore's database.
package backup

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/govd/govd/internal/fault"
)

const format = 1

type header struct {
	Format int       `json:"govd_backup"`
	Taken  time.Time `json:"taken"`
	SHA256 string    `json:"sha256"`
}

// Write durably makes a backup of a database's snapshot. It overwrites nothing,
// and only its owner can read the file.
func Write(path, snapshot string) (err error) {
	in, err := os.Open(snapshot)
	if err != nil {
		return err
	}
	defer in.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, in); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return fault.New(fault.Invalid, "cannot make the backup: %w", err)
	}
	if err = json.NewEncoder(out).Encode(header{format, time.Now().UTC(), hex.EncodeToString(digest.Sum(nil))}); err == nil {
		if _, err = in.Seek(0, io.SeekStart); err == nil {
			_, err = io.Copy(out, in)
		}
	}
	if err = errors.Join(err, out.Sync(), out.Close()); err != nil {
		return fault.New(fault.Unavailable, "cannot write the backup: %w", errors.Join(err, os.Remove(path)))
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Extract writes a backup's database to a new file, and says when it was taken.
func Extract(path, database string) (taken time.Time, err error) {
	in, err := os.Open(path)
	if err != nil {
		return taken, fault.New(fault.NotFound, "cannot read the backup: %w", err)
	}
	defer in.Close()
	var h header
	content := bufio.NewReader(in)
	if line, err := content.ReadSlice('\n'); err != nil || json.Unmarshal(line, &h) != nil || h.Format < 1 {
		return taken, fault.New(fault.Invalid, "%s is not a file that `govd backup` made", path)
	} else if h.Format > format {
		return taken, fault.New(fault.Unsupported, "the backup was made by a newer govd")
	}
	out, err := os.OpenFile(database, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return taken, err
	}
	digest := sha256.New()
	_, err = io.Copy(io.MultiWriter(out, digest), content)
	if err = errors.Join(err, out.Close()); err != nil {
		return taken, fault.New(fault.Unavailable, "cannot copy the backup: %w", err)
	}
	if hex.EncodeToString(digest.Sum(nil)) != h.SHA256 {
		return taken, fault.New(fault.Corrupt, "the backup is damaged or cut short")
	}
	return h.Taken, nil
}
