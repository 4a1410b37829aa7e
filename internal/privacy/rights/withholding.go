package rights

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii/detect"
)

// The CCPA's regulations (11 CCR 7024(d)) forbid a reply to a request to know from giving
// government ids, financial and medical account numbers, passwords, security answers and
// biometric data. The person is told which of those types are held instead.
var (
	detectedSecrets = []string{"national_id", "credit_card", "iban"}
	// secretWords mark the types, of users' own naming, that are of those kinds.
	secretWords = strings.Fields(`ssn passport license licence tax bank routing card insurance medical medicare
		password passcode pin security biometric fingerprint`)
)

func isSecret(kind string) bool {
	words := strings.FieldsFunc(kind, func(r rune) bool { return r == '_' || r == ' ' || r == '-' })
	return slices.Contains(detectedSecrets, kind) || kind == "account_number" ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}

// withholder takes those values out of an archive. A nil one takes nothing.
type withholder struct {
	// places lists the secret places, by column. finder finds their values, which other text may repeat.
	places map[catalog.Place][]catalog.Place
	finder *textsearch.Finder
	types  map[string]bool
}

func (j *job) withholder() *withholder {
	if j.Regulation != "ccpa" {
		return nil
	}
	w, values := &withholder{places: map[catalog.Place][]catalog.Place{}, types: map[string]bool{}}, textsearch.New()
	for _, f := range j.folders {
		for _, place := range f.Personal {
			kinds := slices.DeleteFunc(strings.Split(f.Holds(place), ", "), func(kind string) bool { return !isSecret(kind) })
			if len(kinds) == 0 {
				continue
			}
			w.places[place.Whole()] = append(w.places[place.Whole()], place)
			for file, h := range f.Hits() {
				if !slices.ContainsFunc(h.Verdicts, subjects.Verdict.About) {
					continue
				}
				for _, value := range file.Values(h, place) {
					w.types[kinds[0]] = true
					values.AddIdentity(kinds[0], value, 0)
				}
			}
		}
	}
	w.finder = values.Finder()
	return w
}

// clean gives the JSON of what a row holds at a place, without those values.
func (w *withholder) clean(at catalog.Place, value json.RawMessage) json.RawMessage {
	if w == nil {
		return value
	}
	for _, secret := range w.places[at.Whole()] {
		if _, inside := at.Within(secret); inside {
			return json.RawMessage("null")
		}
		if path, holds := secret.Within(at); holds {
			before := string(value)
			// A path that cannot be followed here, as into a binary, takes the whole value.
			if value = values.NullInJSON(value, strings.Split(path, ".")); string(value) == before && !strings.Contains(before, "{") {
				return json.RawMessage("null")
			}
		}
	}
	value = w.finder.Redact(value, func(int) bool { return true })
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" && !json.Valid([]byte(text)) {
		for _, span := range detect.Text(text, nil) {
			if slices.Contains(detectedSecrets, span.Type) {
				w.types[span.Type] = true
				value, _ = json.Marshal(detect.Redact(text, nil, detectedSecrets)) // a string cannot fail
			}
		}
	}
	return value
}

// held lists the types of which a value was left out.
func (w *withholder) held() []string {
	if w == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(w.types))
}
