package graph

import (
	"slices"
	"strings"
	"unicode"

	"github.com/govd/govd/internal/catalog"
)

// The names of tables, columns and identity types are evidence of what they hold. A name that matches none of these
// lists gives no evidence, which leaves more rows in doubt. Tags override what the name of a type or a column
// suggests.
var (
	// personWords name a kind of person: a table of them has a row for each.
	personWords = strings.Fields(`applicant candidate client contact crm cust customer donor driver employee guest lead
		login loyalty member national passenger passport patient people person player profile resident shopper
		ssn staff student subject subscriber tax tenant uid user voter worker`)
	// thingWords name what a person may have several of, or share with others.
	thingWords = strings.Fields(`ad address advertising anonymous browser card company cookie device family fingerprint
		group handle household iban idfa imei ip mac mobile msisdn name order org organization phone plate postal
		session team ticket token vehicle vin visitor`)
	// eventWords name a table that has many rows about one person.
	eventWords = strings.Fields(`appointment booking call case checkout click comment deliveries delivery event invoice item line
		log login message note order payment post purchase rental review sale session shipment ticket transaction visit`)
	// layerWords name a stage of a pipeline or a copy, and say nothing about what a table's rows are.
	layerWords = strings.Fields(`archive backup bronze cdc change clean copy current dim export gold history latest
		master raw silver snapshot src staging stg table tbl v`)
	// otherPartyWords name someone other than the person whom a row is about.
	otherPartyWords = strings.Fields(`agent approver assignee bcc beneficiary callee cc doctor emergency friend from
		gift guarantor guardian invitee inviter kin manager parent partner receiver recipient referral referred
		referrer rep sender spouse supervisor to`)
	// peopleWords name a list of people.
	peopleWords = strings.Fields(`assignee attendee bcc cc follower guest invitee member participant receiver recipient
		subscriber to watcher`)
	// ownWords tell one of a person's own addresses or numbers from another.
	ownWords = strings.Fields(`additional addr address addresses aliase alt alternate alternative backup business cell
		current day daytime e email evening fax former home landline login mail main mobile new no number office
		old other personal phone prev previous primary private recovery second secondary tel telephone work`)
)

// words splits a name at anything but letters, and drops the s of plurals.
func words(name string) []string {
	all := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	for i, word := range all {
		if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "sses") && !strings.HasSuffix(word, "ies") {
			all[i] = strings.TrimSuffix(word, "s")
		}
	}
	return all
}

// hasWord reports whether a name contains a word of a list, alone or with "id" appended, as in userid.
func hasWord(name string, list []string) bool {
	return slices.ContainsFunc(words(name), func(word string) bool {
		return slices.Contains(list, word) || slices.Contains(list, strings.TrimSuffix(word, "id"))
	})
}

// NamesOtherParty reports whether a place is named for someone other than its row's person, as recipient_phone is.
func NamesOtherParty(p catalog.Place) bool { return hasWord(p.Column+"."+p.Path, otherPartyWords) }

// NamesPeople reports whether a place is named as a list of people, as attendees is.
func NamesPeople(p catalog.Place) bool { return hasWord(p.Column+"."+p.Path, peopleWords) }

// onlyWords reports whether a name has no word but those of a list.
func onlyWords(name string, list []string) bool {
	return !slices.ContainsFunc(words(name), func(word string) bool { return !slices.Contains(list, word) })
}

// Grain says what one key of a table identifies: a person, or an event such as an order.
type Grain uint8

// The grains.
const (
	UnknownGrain Grain = iota
	PersonGrain        // another key is another person
	EventGrain         // a person has many keys
)

// NamesLayer reports whether a word of a table's name says only what stage or copy it is, as "raw" does.
func NamesLayer(word string) bool { return slices.Contains(layerWords, word) }

// NamedGrain guesses the grain from the last meaningful word of a table's name: customer_orders holds orders.
func NamedGrain(name string) Grain {
	for _, word := range slices.Backward(words(name)) {
		switch {
		case slices.Contains(layerWords, word):
		case slices.Contains(eventWords, word):
			return EventGrain
		case slices.Contains(personWords, word):
			return PersonGrain
		default:
			return UnknownGrain
		}
	}
	return UnknownGrain
}
