package identifier

import (
	"bytes"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Clean removes what pasting adds to an identifier, such as quotes and spaces, and refuses a value that is invalid
// for its type. A hash or a token is valid for any type. The error's text completes a sentence such as "the email
// …", and never contains the value.
func Clean(kind, value string) (string, error) {
	cleaned := string(unwrap(kind, plain([]byte(value))))
	return cleaned, check(kind, cleaned)
}

var (
	// digestForm matches a hash in hex or base64, and a vault's token.
	digestForm = regexp.MustCompile(`^(?:(?:0x)?[[:xdigit:]]{16,}|(?i:tok_)\w+|[\w+/-]{22,}={1,2}|[\w+/-]{43}|[[:xdigit:]-]{36})$`)
	emailForm  = regexp.MustCompile(`^(?:"[^"@]+"|[^\s@<>(),;:"\\]+)@[^\s@<>(),;:"\\/?|=&'.]+(?:\.[^\s@<>(),;:"\\/?|=&'.]+)*$`)
	ibanForm   = regexp.MustCompile(`^[a-z]{2}\d{2}[a-z\d]{8,30}$`)
	// blankForm matches what forms and spreadsheets put in an empty cell.
	blankForm = regexp.MustCompile(`^(?i:n/a|n\.a|\\n|#n/a|#(?:value|ref|num|null|div/0)!|#name\?|[^\pL\pN\pS]*)$`)
)

// A phone has at most 15 digits, after an exit code and a national prefix.
const minPhoneDigits, maxPhoneDigits = 5, 19

func check(kind, value string) error {
	key := Key(kind, value)
	_, rounded, _ := appendWholeNumber(nil, []byte(strings.Replace(strings.TrimLeft(value, "+-"), ",", ".", 1)))
	switch {
	case value == "":
		return errors.New("is empty")
	case key == "" || blankForm.MatchString(value):
		return errors.New("is a placeholder, not an identifier")
	case rounded && kind != "username":
		return errors.New("has been rounded by a spreadsheet; format its column as text, and type it again")
	case digestForm.MatchString(value) && (len(value) >= uuidDigits || !allDigits([]byte(value))):
		return nil
	}
	switch kind {
	case "email":
		if strings.Count(value, "@") > 1 {
			return errors.New("is not one address; give each address as an identity of its own")
		} else if !emailForm.MatchString(value) {
			return errors.New("is not an address such as name@example.com")
		}
	case "phone":
		digits, _, _, ok := appendDialled(nil, []byte(value))
		if len(digits) > maxPhoneDigits && ok || strings.Count(value, "+") > 1 {
			return errors.New("is not one number; give each number as an identity of its own")
		} else if !ok || len(bytes.TrimLeft(digits, "0")) < minPhoneDigits || strings.Contains(value, "*") {
			return errors.New("is not a whole phone number, such as +44 20 7946 0958")
		}
	case "ip":
		if _, err := netip.ParseAddr(key); err != nil {
			return errors.New("is not an IPv4 or IPv6 address")
		}
	case "credit_card":
		if !allDigits([]byte(key)) || len(key) < 11 || len(key) > 19 || strings.Contains(value, "*") {
			return errors.New("is not a whole card number")
		}
	case "iban":
		if !ibanForm.MatchString(key) {
			return errors.New("is not a country's two letters, two check digits and an account number")
		}
	case "national_id", "postal_code":
		if !strings.ContainsFunc(key, unicode.IsDigit) || strings.ContainsAny(value, "*@") {
			return errors.New("has no digit, or is not a whole code")
		}
	}
	return nil
}

var (
	// fillerWords are what people type where they have no value, without punctuation.
	fillerWords = strings.Fields(`na nan nil none null undefined unknown unk missing empty blank tbd tba todo notavailable notapplicable
		notprovided notgiven notset unspecified redacted erased deleted removed anonymous anonymized anonymised anon guest
		placeholder dummy default test invalid nobody noname noemail nomail nophone refused declined true false`)
	// unattended are the local parts of addresses that reach nobody.
	unattended = strings.Fields("noreply donotreply noemail nomail none null unknown notprovided placeholder " +
		"mailerdaemon redacted erased deleted anonymous")
	fillerRuns  = []string{"123456789", "1234567890", "12345678", "1234567", "987654321", "9876543210"}
	fillerNames = []string{"noemail", "nomail", "none", "null", "unknown", "na"}
)

// Identifies reports whether a stored value can be somebody's identifier of a type, or
// a hash or token of one. A placeholder such as "n/a" or 000-000-0000 cannot.
func Identifies(kind, value string) bool {
	key := Key(kind, value)
	if isUUID(kind, key) {
		return !repeats(key)
	}
	cleaned, err := Clean(kind, value)
	if err != nil {
		return false
	}
	switch letters := Key("iban", cleaned); kind {
	case "email":
		local, domain, _ := strings.Cut(key, "@")
		local, _, _ = strings.Cut(local, "+")
		host, _, _ := strings.Cut(domain, ".")
		local = Key("iban", local)
		// Such as none@none.com, test@test.com and x@x.com.
		echoes := local == host && (slices.Contains(fillerWords, local) || repeats(local) || local == "no" || local == "email")
		return !echoes && !slices.Contains(unattended, local) && (!slices.Contains(fillerNames, host) ||
			!slices.Contains(fillerWords, local) && local != "no")
	case "phone":
		p, ok := ParsePhone(cleaned)
		digits := strings.TrimLeft(p.Digits, "0")
		if p.Country != 0 {
			digits = p.National
		}
		return !ok || len(digits) > 1 && !repeats(digits) && (len(digits) < 11 || !repeats(digits[1:])) &&
			!slices.Contains(fillerRuns, digits)
	case "ip":
		address, err := netip.ParseAddr(key)
		return err != nil || address.IsGlobalUnicast()
	case "credit_card", "national_id":
		return !repeats(key)
	case "postal_code", "iban":
		return key != "0"
	default:
		negative := strings.HasPrefix(key, "-") && (letters == "1" || letters == "10" || strings.Trim(letters, "9") == "")
		return letters != "0" && !negative && !slices.Contains(fillerWords, letters) && strings.Trim(letters, "x") != ""
	}
}

// repeats reports whether text is one character over and over.
func repeats(text string) bool { return text == "" || strings.Trim(text, text[:1]) == "" }
