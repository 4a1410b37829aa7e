package storage

import (
	"context"
	"net/url"
	"os"
	"strings"
	"time"
)

// Versioned is a store in which what was deleted, overwritten or half written
// can still be there.
type Versioned interface {
	Store
	// WalkVersions is Walk of the root, plus old versions under the names that OldVersion gives. Open, Stat
	// and Delete accept those names.
	WalkVersions(ctx context.Context) ([]Info, error)
	// Expunge permanently removes the old versions of deleted and overwritten files: those for which named
	// returns true, or all if named is nil.
	Expunge(ctx context.Context, named func(string) bool) error
	// AbortUploads aborts each unfinished upload for whose start time begun returns true.
	AbortUploads(ctx context.Context, begun func(time.Time) bool) error
}

const oldVersions = "_govd/old-versions/"

// OldVersion names one version of a file.
func OldVersion(id, name string) string { return oldVersions + "v" + url.PathEscape(id) + "/" + name }

// ParseOldVersion undoes OldVersion, and reports whether the name came from it.
func ParseOldVersion(name string) (id, current string, ok bool) {
	rest, old := strings.CutPrefix(name, oldVersions+"v")
	escaped, current, named := strings.Cut(rest, "/")
	id, err := url.PathUnescape(escaped)
	if !old || !named || err != nil {
		return "", name, false
	}
	return id, current, true
}

// Everything lists all that a store holds, old versions too.
func Everything(ctx context.Context, s Store) ([]Info, error) {
	if v, ok := s.(Versioned); ok {
		return v.WalkVersions(ctx)
	}
	return s.Walk(ctx, "")
}

// Destroy removes all that a store holds.
func Destroy(ctx context.Context, s Store) error {
	if !IsURL(s.Location()) {
		return os.RemoveAll(s.Location())
	}
	v, versioned := s.(Versioned)
	files, err := s.Walk(ctx, "")
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name
	}
	if err == nil && versioned {
		err = v.AbortUploads(ctx, func(time.Time) bool { return true })
	}
	if err == nil {
		err = s.Delete(ctx, names...)
	}
	if err == nil && versioned {
		err = v.Expunge(ctx, nil)
	}
	return err
}

type freshKey struct{}

// SinceNow returns a context in which a cached file counts as current if any listing or read has confirmed it
// since this call. That saves a request for each cached file.
func SinceNow(ctx context.Context) context.Context {
	return context.WithValue(ctx, freshKey{}, time.Now())
}

// IsFresh reports whether a cached file that was confirmed at the time seen is recent enough for ctx. See
// SinceNow.
func IsFresh(ctx context.Context, seen time.Time) bool {
	since, ok := ctx.Value(freshKey{}).(time.Time)
	return ok && !seen.Before(since)
}

type uncachedKey struct{}

// WithoutCaching returns a context in which reading a file adds no copy of it to the cache. A copy that is already
// there is used, and stays.
func WithoutCaching(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncachedKey{}, true)
}

// MayCache is false of a context from WithoutCaching.
func MayCache(ctx context.Context) bool { return ctx.Value(uncachedKey{}) == nil }
