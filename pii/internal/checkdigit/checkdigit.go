// Package checkdigit verifies the check digits of cards, bank accounts and
// national identifiers. Separators and the case of letters do not count.
package checkdigit

import "strings"

// Compact keeps the ASCII letters, in upper case, and the digits.
func Compact(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z':
			return r - 'a' + 'A'
		case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			return r
		}
		return -1
	}, text)
}

// Luhn is the check of payment cards, and of Canadian and Swedish numbers.
func Luhn(text string) bool {
	sum, n := 0, 0
	for i := len(text) - 1; i >= 0; i-- {
		if d := int(text[i] - '0'); d < 10 {
			if n++; n%2 == 0 {
				d = d*2%10 + d/5
			}
			sum += d
		}
	}
	return n > 1 && sum%10 == 0
}

// mod97 reads letters as 10 to 35.
func mod97(compact string) (rest int) {
	for _, c := range []byte(compact) {
		if c >= 'A' {
			rest = (rest*100 + int(c-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(c-'0')) % 97
		}
	}
	return rest
}

// ibanCountries lists countries by the length of their IBANs.
var ibanCountries = map[int]string{
	15: "NO", 16: "BE", 18: "DK FI FO GL NL SD FK", 19: "MK SI", 20: "AT BA EE KZ LT LU XK MN", 21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ TL SO OM", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "PT ST LY", 26: "IS TR", 27: "FR GR IT MC MR SM BI DJ", 28: "AL AZ BY CY DO GT HU LB PL SV NI HN",
	29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}

// IBAN checks the country, its length and the check digits.
func IBAN(text string) bool {
	s := Compact(text)
	return len(s) >= 15 && strings.Contains(ibanCountries[len(s)], s[:2]) && mod97(s[4:]+s[:4]) == 1
}

func weighted(digits string, weights ...int) (sum int) {
	for i, w := range weights {
		sum += int(digits[i]-'0') * w
	}
	return sum
}

// SSN rules out the numbers that the United States never issues. It has no check digit.
func SSN(text string) bool {
	s := Compact(text)
	return len(s) == 9 && s[:3] != "000" && s[:3] != "666" && s[3:5] != "00" && s[5:] != "0000"
}

// CPF validates a Brazilian taxpayer number.
func CPF(text string) bool {
	s := Compact(text)
	return len(s) == 11 && strings.Trim(s, s[:1]) != "" &&
		weighted(s, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == int(s[9]-'0') &&
		weighted(s, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == int(s[10]-'0')
}

// DNI validates a Spanish identity number, or a foreigner's (NIE).
func DNI(text string) bool {
	s := Compact(text)
	if len(s) != 9 {
		return false
	}
	digits := strings.NewReplacer("X", "0", "Y", "1", "Z", "2").Replace(s[:8])
	return "TRWAGMYFPDXBNJZSQVHLCKE"[weighted(digits, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1)%23] == s[8]
}

// NIR validates a French social security number.
func NIR(text string) bool {
	s := strings.NewReplacer("2A", "19", "2B", "18").Replace(Compact(text))
	return len(s) == 15 && 97-mod97(s[:13]) == weighted(s[13:], 10, 1)
}

// CodiceFiscale validates an Italian tax code.
func CodiceFiscale(text string) bool {
	s, sum := Compact(text), 0
	if len(s) != 16 {
		return false
	}
	for i, c := range []byte(s[:15]) {
		n := int(c - '0')
		if c >= 'A' {
			n = int(c - 'A')
		}
		if i%2 == 0 {
			n = int("BAFHJNPRTVCESULDGIMOQKWZYX"[n] - 'A')
		}
		sum += n
	}
	return byte('A'+sum%26) == s[15]
}

// BSN validates a Dutch citizen service number.
func BSN(text string) bool {
	s := Compact(text)
	return len(s) == 9 && s != "000000000" && weighted(s, 9, 8, 7, 6, 5, 4, 3, 2, -1)%11 == 0
}

// PESEL validates a Polish national identification number.
func PESEL(text string) bool {
	s := Compact(text)
	return len(s) == 11 && s[4:6] != "00" && s[4:6] <= "31" && weighted(s, 1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)%10 == 0
}

// ResidentID validates a Chinese resident identity card number.
func ResidentID(text string) bool {
	s := Compact(text)
	return len(s) == 18 && "10X98765432"[weighted(s, 7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)%11] == s[17]
}
