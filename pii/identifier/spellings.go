package identifier

import (
	"slices"
	"strings"
)

// Spellings lists the forms of a value that may have been hashed or tokenized: the value itself, what trim, lower,
// upper and Normalize make of it, and its type's usual formats. Each is the Same as the value, and none is more
// specific: a phone gains no country code. If kind is "", it gives the value in upper and lower case too.
func Spellings(kind, value string) []string {
	bare := string(unwrap(kind, plain([]byte(value))))
	forms := []string{value, strings.TrimSpace(value), bare}
	switch key := Key(kind, value); kind {
	case "email":
		forms = append(append(forms, key), domainForms(bare)...)
	case "phone", "":
	case "credit_card", "iban", "national_id", "postal_code":
		forms = append(append(forms, key), groupings(kind, Normalize(kind, bare))...)
	default:
		if forms = append(forms, key); isUUID(kind, key) {
			dashed := key[:8] + "-" + key[8:12] + "-" + key[12:16] + "-" + key[16:20] + "-" + key[20:]
			forms = append(forms, dashed, "{"+dashed+"}", "urn:uuid:"+dashed)
		}
	}
	slices.Sort(forms)
	var all []string
	for _, form := range slices.Compact(forms) {
		all = append(all, form, strings.ToLower(form), strings.ToUpper(form), Normalize(kind, form))
	}
	slices.Sort(all)
	all = slices.DeleteFunc(slices.Compact(all), func(s string) bool { return s == "" || kind != "" && !Same(kind, value, s) })
	if kind != "phone" {
		return all
	}
	// Without its extension, a number may be a switchboard's.
	if p, ok := ParsePhone(value); ok && p.Extension == "" {
		all = append(all, sameAs(value, p, p.formats())...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// sameAs keeps the formats that are the Same as a phone. Those of an invalid number may not be.
func sameAs(value string, p Phone, formats []string) []string {
	key := Key("phone", value)
	slices.Sort(formats)
	return slices.DeleteFunc(slices.Compact(formats), func(s string) bool {
		q, _ := ParsePhone(s)
		return Key("phone", s) != key || !p.Same(q)
	})
}

func isUUID(kind, key string) bool {
	_, isHex := appendHex(nil, []byte(key))
	return Rule(kind) == "other" && isHex && len(key) == uuidDigits
}

// groupings gives a code in the groups that it is usually printed in.
func groupings(kind, code string) []string {
	switch {
	case !isASCII([]byte(code)) || len(code) > 34:
	case kind == "national_id" && len(code) == 9 && allDigits([]byte(code)):
		return []string{code[:3] + "-" + code[3:5] + "-" + code[5:]}
	case kind == "credit_card" || kind == "iban":
		var fours []string
		for group := range slices.Chunk([]byte(code), 4) {
			fours = append(fours, string(group))
		}
		return []string{strings.Join(fours, " "), strings.Join(fours, "-")}
	}
	return nil
}
