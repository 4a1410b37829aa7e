package identity

import "slices"

// AppendKey appends the key under which a value is looked up. Values that are the
// Same have one key. The key is empty for a value that identifies nobody. Keys are
// never stored, so these rules may improve.
func AppendKey(out []byte, kind string, value []byte) []byte { return Append(out, kind, value) }

// Key is AppendKey for a string.
func Key(kind, value string) string { return string(AppendKey(nil, kind, []byte(value))) }

// Same reports whether two spellings can be one identifier. For phones it is not
// transitive: a number without a country code is the same as that of several countries.
func Same(kind, a, b string) bool { return Key(kind, a) != "" && Key(kind, a) == Key(kind, b) }

// Specific keeps one spelling of each identifier among some: the one that says
// most, such as a phone with its country code.
func Specific(kind string, spellings []string) (kept []string) {
	for _, s := range spellings {
		if !slices.ContainsFunc(kept, func(k string) bool { return Same(kind, k, s) }) {
			kept = append(kept, s)
		}
	}
	return kept
}

// Identifies reports whether a stored value can be somebody's identifier of a type, or
// a hash or token of one. A placeholder such as "n/a" cannot.
func Identifies(kind, value string) bool { return Key(kind, value) != "" }
