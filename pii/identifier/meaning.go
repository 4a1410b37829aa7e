package identifier

import (
	"bytes"
	"cmp"
	"slices"
)

// KeyVersion must be raised whenever AppendKey or Append would give some value another result. Entries of an index
// that were made under another version are then not used.
const KeyVersion = 1

// AppendKey appends the key under which a value is looked up. Values that are the Same have equal keys, and except
// for phones the reverse holds too. The key is empty for a value with nothing in it. These rules may learn new
// spellings, but an ordinary value must keep its key, since erasure stores fingerprints of keys. Ordinary ASCII
// takes no allocation.
func AppendKey(out []byte, kind string, value []byte) []byte {
	if isRawUUID(value) && Rule(kind) == "other" {
		return appendRawUUID(out, value)
	}
	value = unwrap(kind, plain(value))
	switch kind {
	case "email":
		return appendEmail(out, value)
	case "username":
		return FoldCase(out, value)
	case "name", "address":
		return appendWords(out, value)
	case "phone":
		return appendPhoneKey(out, value)
	case "credit_card", "iban", "national_id", "postal_code":
		return appendCode(out, value)
	case "ip":
		if key, ok := appendIP(out, value); ok {
			return key
		}
	}
	return appendID(out, value)
}

// Key is AppendKey for a string.
func Key(kind, value string) string { return string(AppendKey(nil, kind, []byte(value))) }

// SurelyNormal is a quick test that is true only of a value that both Normalize and AppendKey leave as it is.
func SurelyNormal(kind string, value []byte) bool {
	return (kind == "email" || kind == "username") && SurelyFolded(value) && hasBareEnds(value) && !bytes.HasPrefix(value, []byte(mailto))
}

// Same reports whether two spellings can be one identifier. For phones it is not
// transitive: a number without a country code is the same as that of several
// countries, and one without an extension is the same as each of its extensions.
func Same(kind, a, b string) bool {
	if key := Key(kind, a); key == "" || key != Key(kind, b) {
		return false
	}
	if kind != "phone" || a == b {
		return true
	}
	first, isNumber := ParsePhone(a)
	second, _ := ParsePhone(b)
	return !isNumber || first.Same(second)
}

// Specific keeps only the most specific spelling of each identifier in a list, such as a phone with its country
// code.
func Specific(kind string, spellings []string) (kept []string) {
	if kind == "phone" {
		return specificPhones(spellings)
	}
	seen := map[string]bool{"": true}
	for _, s := range spellings {
		if key := Key(kind, s); !seen[key] {
			seen[key], kept = true, append(kept, s)
		}
	}
	return kept
}

func specificPhones(spellings []string) (kept []string) {
	type spelled struct {
		Phone
		text string
	}
	var numbers, distinct []spelled
	var tokens []string
	for _, s := range spellings {
		if p, ok := ParsePhone(s); ok {
			numbers = append(numbers, spelled{p, s})
		} else if Key("phone", s) != "" {
			tokens = append(tokens, s)
		}
	}
	slices.SortStableFunc(numbers, func(a, b spelled) int {
		return cmp.Or(cmp.Compare(b.Country, a.Country), cmp.Compare(len(b.Extension), len(a.Extension)),
			cmp.Compare(len(b.Digits), len(a.Digits)))
	})
	for _, n := range numbers {
		if !slices.ContainsFunc(distinct, func(d spelled) bool { return d.Same(n.Phone) }) {
			distinct, kept = append(distinct, n), append(kept, n.text)
		}
	}
	return append(kept, Specific("username", tokens)...)
}
