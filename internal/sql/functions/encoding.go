package functions

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/govd/govd/internal/personal"
)

// Bytes as text, and URLs.
func init() {
	add(
		Function{Names: "hex", Sig: "binary -> string", DuckDB: "hex($1)"},
		Function{Names: "hex", Sig: "text -> string", DuckDB: "hex($1)"},
		Function{Names: "hex", Sig: "bigint -> string", Go: func(a Values) any { return fmt.Sprintf("%X", uint64(a.long(0))) }},
		Function{Names: "unhex", Sig: "string -> binary", Go: orNull(func(a Values) any { return toBinary(Values{a[0], "hex"}) })},
		Function{Names: "base64", Sig: "binary -> string", Go: func(a Values) any {
			lines := slices.Collect(slices.Chunk(a.bytes(0), 57)) // of 76 characters
			return strings.Join(mapped(lines, base64.StdEncoding.EncodeToString), "\r\n")
		}},
		Function{Names: "unbase64", Sig: "string -> binary", Go: func(a Values) any {
			return toBinary(Values{notBase64.ReplaceAllString(a.str(0), ""), "base64"})
		}},
		Function{Names: "to_binary", Sig: "string, const string='hex' -> binary", Go: toBinary},
		Function{Names: "try_to_binary", Sig: "string, const string='hex' -> binary", Go: orNull(toBinary)},
		Function{Names: "encode", Sig: "string, string -> binary", Go: func(a Values) any {
			b, err := charset(a.str(1)).NewEncoder().Bytes([]byte(a.str(0)))
			if err != nil || strings.EqualFold(a.str(1), "us-ascii") && len(b) != len(a.str(0)) {
				fail("[MALFORMED_CHARACTER_CODING] the character set cannot hold this text")
			}
			return b
		}},
		Function{Names: "decode", Sig: "binary, string -> string", Go: func(a Values) any {
			b, err := charset(a.str(1)).NewDecoder().Bytes(a.bytes(0))
			if err != nil || strings.Count(string(b), "\uFFFD") > strings.Count(string(a.bytes(0)), "\uFFFD") ||
				strings.EqualFold(a.str(1), "us-ascii") && len(b) != len(a.bytes(0)) {
				fail("[MALFORMED_CHARACTER_CODING] the bytes are not in this character set")
			}
			return string(b)
		}},
		Function{Names: "url_encode", Sig: "string -> string", Go: func(a Values) any {
			return strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(a.str(0)))
		}},
		Function{Names: "url_decode", Sig: "string -> string", Go: urlDecode},
		Function{Names: "try_url_decode", Sig: "string -> string", Go: orNull(urlDecode)},
		Function{Names: "parse_url", Sig: "string, string, string? -> string", Go: parseURL},
		Function{Names: "try_parse_url", Sig: "string, string, string? -> string", Go: orNull(parseURL)},
		Function{Names: "quote", Sig: "string", Macro: `concat("'", replace(_1, "'", "\\'"), "'")`},
	)
}

var notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/]`)

func toBinary(a Values) any {
	s, b, err := a.str(0), []byte(a.str(0)), error(nil)
	switch strings.ToLower(a.str(1)) {
	case "hex":
		b, err = hex.DecodeString(strings.Repeat("0", len(s)%2) + s)
	case "base64":
		b, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(s), ""), "="))
	case "utf-8", "utf8":
	default:
		invalid("the format must be hex, base64 or utf-8")
	}
	if err != nil {
		fail("[CONVERSION_INVALID_INPUT] %.100q is not in that format", personal.Of(s))
	}
	return b
}

func charset(name string) encoding.Encoding {
	found := map[string]encoding.Encoding{
		"utf-8": unicode.UTF8, "us-ascii": charmap.ISO8859_1, "iso-8859-1": charmap.ISO8859_1,
		"utf-16":   unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"utf-16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "utf-16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	}[strings.ToLower(name)]
	if found == nil {
		unsupported("the character set %.40s", personal.Of(name))
	}
	return found
}

func urlDecode(a Values) any {
	s, err := url.QueryUnescape(a.str(0))
	if err != nil {
		fail("[CANNOT_DECODE_URL] %.100q has a broken escape", personal.Of(a.str(0)))
	}
	return s
}

// urlParts splits a URL as RFC 3986 does, and leaves its escapes alone.
var urlParts = regexp.MustCompile(
	`^(?:(?P<PROTOCOL>[A-Za-z][\w+.-]*):)?(?://(?P<AUTHORITY>(?:(?P<USERINFO>[^@/?#]*)@)?(?P<HOST>\[[^\]]*\]|[^:/?#]+)?(?::\d*)?))?` +
		`(?P<FILE>(?P<PATH>[^?#]*)(?:\?(?P<QUERY>[^#]*))?)(?:#(?P<REF>.*))?$`)

func parseURL(a Values) any {
	s := a.str(0)
	m := urlParts.FindStringSubmatchIndex(s)
	if _, err := url.PathUnescape(s); m == nil || err != nil || strings.ContainsAny(s, " \t\n\"<>\\^`{|}") {
		fail("[INVALID_URL] %.100q is not a URL", personal.Of(s))
	}
	i := urlParts.SubexpIndex(a.str(1))
	if i < 0 || m[2*i] < 0 || len(a) == 3 && a.str(1) != "QUERY" {
		return nil
	}
	part := s[m[2*i]:m[2*i+1]]
	if len(a) == 2 {
		return part
	}
	for pair := range strings.SplitSeq(part, "&") {
		if value, ok := strings.CutPrefix(pair, a.str(2)+"="); ok {
			return value
		}
	}
	return nil
}
