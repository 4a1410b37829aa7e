package detect

import (
	"slices"
	"strings"
	"unicode"
)

// otherNumber is the topic of words that announce a number that is not personal.
const otherNumber = "other"

// topics maps a word to the type of number that it suggests when it stands nearby.
var topics = index(map[string]string{
	Phone: `phone phones telephone tel telefon telefono teléfono téléphone telefone ph mobile mob cell cellphone handy fax landline
		call calls called calling dial dialed ring text texts texted sms message messages whatsapp voicemail hotline
		reach reached contact answer answers answering desk office`,
	Card:       "card cards cc credit debit visa mastercard amex maestro discover diners jcb pan carte tarjeta kreditkarte",
	NationalID: "ssn social sin bsn burgerservicenummer pesel personnummer cpf dni nie nino nir itin national taxpayer",
	BirthDate:  "born birth birthday birthdate dob née geboren geburtsdatum naissance nacimiento nascimento",
	PostalCode: "zip zipcode postcode postal plz cep",
	otherNumber: `order invoice ticket tracking reference ref serial sku isbn account license licence passport id version build
		total amount price balance sum usd eur gbp population timestamp`,
})

func index(lists map[string]string) map[string]string {
	byWord := map[string]string{}
	for key, list := range lists {
		for word := range strings.FieldsSeq(list) {
			byWord[word] = key
		}
	}
	return byWord
}

func set(list string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		words[word] = true
	}
	return words
}

// How far context reaches, in bytes.
const (
	reachBefore = 60
	reachAfter  = 16
)

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

// topic returns the topic of the nearest topic word before a candidate, or else just after it, or "".
func (c candidate) topic() string {
	before := words(c.before[max(len(c.before)-reachBefore, 0):])
	slices.Reverse(before)
	for _, word := range append(before, words(c.after[:min(len(c.after), reachAfter)])...) {
		if topic := topics[word]; topic != "" {
			return topic
		}
	}
	return ""
}
