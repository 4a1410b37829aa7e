package detect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

// hints gives the type that the end of a column's name announces.
var hints = index(map[string]string{
	Email: "email emails mail emailaddress emailaddr mailaddress emailid courriel correo",
	Phone: "phone phones telephone tel mobile cell cellphone fax msisdn telefon telefono whatsapp",
	Name: `firstname lastname middlename givenname familyname fullname maidenname surname forename nickname fname lname username
		cardholder vorname nachname prenom apellido customername clientname contactname employeename patientname personname
		holdername ownername recipientname sendername managername studentname membername`,
	Address:    "address addresses addr street streetname addressline strasse adresse direccion",
	PostalCode: "zip zipcode postcode postalcode postal plz cep",
	BirthDate:  "dob birthdate birthday dateofbirth birthdt bornon born geburtsdatum",
	IP:         "ip ipaddress ipaddr ipv remoteaddr remoteaddress",
	Card:       "creditcard debitcard cardnumber cardno cardnum ccnumber ccnum pan",
	IBAN:       "iban",
	NationalID: "ssn socialsecurity nationalid nationalinsurance taxid nino bsn cpf dni pesel personnummer codicefiscale passport",
	none:       "macaddress webaddress walletaddress contractaddress memoryaddress serveraddress",
})

const none = "none"

var (
	// fillers may follow a hint, and qualifiers may be joined to its front.
	fillers    = set("number num no nr line raw value text hash hashed token normalized primary secondary home work")
	qualifiers = strings.Fields("home work office business mobile billing shipping mailing customer client user contact primary street")
	// questions open the name of a flag or a count.
	questions = set("is has num count")
	people    = regexp.MustCompile(`^(?:customer|client|user|employee|staff|person|people|contact|member|patient|student|subscriber|` +
		`guest|applicant|candidate|owner|recipient|sender|passenger|driver)s?$`)
	wordForm = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\p{Ll}+`)
	acronym  = regexp.MustCompile(`(\p{Lu}{2,})(\p{Lu}\p{Ll}{2,})`)
)

// Words splits a name such as BillingIPAddress2 or billing_ip into words in lower case.
func Words(name string) []string {
	parts := wordForm.FindAllString(acronym.ReplaceAllString(name, "$1 $2"), -1)
	for i := range parts {
		parts[i] = lexicon.Key(parts[i])
	}
	return parts
}

// Hint is the type that a column's name announces, or "". A bare "name" is a
// person's only in a table or struct that is named for people.
func Hint(holder, column string, patterns []Pattern) string {
	for _, p := range patterns {
		if p.Columns != nil && p.Columns.MatchString(column) {
			return p.Type
		}
	}
	parts := Words(column)
	if len(parts) == 0 || questions[parts[0]] {
		return ""
	}
	if outer := Words(holder); slices.Equal(parts, []string{"name"}) && len(outer) > 0 && people.MatchString(outer[len(outer)-1]) {
		return Name
	}
	for ; len(parts) > 0; parts = parts[:len(parts)-1] {
		for i := range parts {
			if kind := hintOf(strings.Join(parts[i:], "")); kind == none {
				return ""
			} else if kind != "" {
				return kind
			}
		}
		if !fillers[parts[len(parts)-1]] {
			break
		}
	}
	return ""
}

func hintOf(word string) string {
	for _, form := range []string{word, strings.TrimSuffix(word, "number")} {
		if hints[form] != "" {
			return hints[form]
		}
		for _, q := range qualifiers {
			if rest, ok := strings.CutPrefix(form, q); ok && hints[rest] != "" {
				return hints[rest]
			}
		}
	}
	return ""
}
