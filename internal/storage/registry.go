package storage

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// Scheme is a kind of object store, whose locations have the form NAME://bucket/folder.
type Scheme struct {
	// Names are the accepted spellings of the scheme. Clean gives the first.
	Names       []string
	ValidBucket func(bucket string) bool
	// Open returns the store of a folder. prefix is empty, or ends in a slash.
	Open func(bucket, prefix string) (Store, error)
}

// Registry lists the object stores that govd can reach. Local folders need no entry.
type Registry []Scheme

// Opener finds the store for a location, as Registry.At does.
type Opener = func(location string) (Store, error)

// At returns the store of a local folder.
func At(location string) (Store, error) { return Registry(nil).At(location) }

// At returns the store for any location that Clean accepts.
func (r Registry) At(location string) (Store, error) {
	location, err := r.Clean(location)
	if err != nil {
		return nil, err
	}
	if scheme, rest := r.scheme(location); scheme != nil {
		bucket, prefix, _ := strings.Cut(rest+"/", "/")
		return scheme.Open(bucket, prefix)
	}
	return Folder(location), nil
}

// Clean turns a path or file: URL into an absolute path, and tidies an object store's URL. It touches no file.
func (r Registry) Clean(text string) (string, error) {
	if scheme, rest := r.scheme(text); scheme != nil {
		rest = strings.TrimRight(rest, "/")
		if bucket, _, _ := strings.Cut(rest, "/"); !ValidName(rest) || !scheme.ValidBucket(bucket) {
			return "", fault.New(fault.Invalid, "%s is not of the form %s://bucket/folder", personal.Of(text), scheme.Names[0])
		}
		return scheme.Names[0] + "://" + rest, nil
	}
	path := text
	if u, err := url.Parse(text); err == nil && u.Scheme == "file" && u.Host == "" && u.RawQuery == "" && u.Fragment == "" {
		path = u.Path
	}
	if !filepath.IsAbs(path) || strings.ContainsRune(path, 0) {
		forms := "a file: URL"
		for _, scheme := range r {
			forms += " or an " + scheme.Names[0] + ":// URL"
		}
		return "", fault.New(fault.Invalid, "%s is not an absolute path, %s", personal.Of(text), forms)
	}
	return filepath.Clean(path), nil
}

func (r Registry) scheme(location string) (_ *Scheme, rest string) {
	name, rest, _ := strings.Cut(location, "://")
	if i := slices.IndexFunc(r, func(s Scheme) bool { return slices.Contains(s.Names, name) }); i >= 0 {
		return &r[i], rest
	}
	return nil, ""
}

// IsURL reports whether a location is in an object store, and not on this machine.
func IsURL(location string) bool {
	return !filepath.IsAbs(location) && strings.Contains(location, "://")
}
