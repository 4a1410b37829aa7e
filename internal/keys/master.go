package keys

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/govd/govd/internal/fault"
)

// masterPrefix carries the version of the master key's text form.
const masterPrefix = "govd-master-key-1:"

// Master says where the master key is: Text if that is set, else File. Either
// may list several keys, of which the one that opens the metastore is used.
type Master struct {
	File string
	Text string
	// Copied says that other machines have their own copies of the file, so a key generated here would not
	// reach them.
	Copied bool
}

// NewMasterLine is a fresh master key in its text form, with a newline.
func NewMasterLine() string {
	return masterPrefix + base64.RawURLEncoding.EncodeToString(Random()) + "\n"
}

// Generate writes a new master key to the file, unless there is a key already.
func (m Master) Generate() error {
	if m.Text != "" {
		return nil
	}
	if err := writeNew(m.File, NewMasterLine()); errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return fault.New(fault.Unavailable, "cannot write the master key: %w", err)
	}
	return syncFolder(m.File)
}

// prepend durably puts a new key in front of those in the file.
func (m Master) prepend() error {
	path, err := filepath.EvalSymlinks(m.File)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	next := path + ".next"
	_ = os.Remove(next) // left by a crash, before anything depended on it
	if err := writeNew(next, NewMasterLine()+string(old)); err != nil {
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	return syncFolder(path)
}

func writeNew(path, content string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Sync(), f.Close())
}

func syncFolder(of string) error {
	folder, err := os.Open(filepath.Dir(of))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// load gives at least one key.
func (m Master) load() (all []*Key, err error) {
	text := m.Text
	if text == "" {
		content, err := os.ReadFile(m.File)
		if err != nil {
			return nil, fault.New(fault.Unavailable, "cannot read the master key (restore the file, or set GOVD_MASTER_KEY): %w", err)
		}
		text = string(content)
	}
	malformed := fault.New(fault.Invalid, "the master key must be %q followed by 32 bytes in base64url", masterPrefix)
	for word := range strings.FieldsSeq(text) {
		encoded, ok := strings.CutPrefix(word, masterPrefix)
		material, err := base64.RawURLEncoding.DecodeString(encoded)
		if !ok || err != nil || len(material) != Size {
			return nil, malformed
		}
		all = append(all, newKey("master", 1, material))
	}
	if all == nil {
		return nil, malformed
	}
	return all, nil
}
