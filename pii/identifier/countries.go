package identifier

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nyaruka/phonenumbers"
)

// Guesses lists what a phone without a country code may be in each country that
// has such a number: +442079460958 for 020 7946 0958, among others. It is for
// finding hashes and tokens, which cannot be compared with Same. The guesses are
// several people's numbers, so they must not be taken for the person's identities.
func Guesses(kind, value string) (all []string) {
	if kind != "phone" {
		return nil
	}
	p, ok := ParsePhone(value)
	if !ok || p.Country != 0 || p.Extension != "" {
		return nil
	}
	for _, r := range p.Readings() {
		all = append(all, sameAs(value, p, r.formats())...)
	}
	for _, plan := range numberingPlans() {
		for _, national := range slices.Compact([]string{p.Digits, strings.TrimPrefix(p.Digits, plan.trunk)}) {
			if !plan.numbers.MatchString(national) {
				continue
			}
			if r := international(plan.code + national); r.Country != 0 {
				all = append(all, "+"+r.Digits, r.Digits, phonenumbers.Format(r.parsed, phonenumbers.INTERNATIONAL),
					plan.trunk+national, phonenumbers.Format(r.parsed, phonenumbers.NATIONAL))
			}
		}
	}
	return sameAs(value, p, all)
}

// numberingPlan says which fixed and mobile numbers a region has.
type numberingPlan struct {
	code, trunk string
	numbers     *regexp.Regexp
}

var numberingPlans = sync.OnceValue(func() (plans []numberingPlan) {
	regions, err := phonenumbers.MetadataCollection()
	if err != nil {
		panic(err) // It is compiled in.
	}
	for _, m := range regions.GetMetadata() {
		pattern := "^(?:" + m.GetFixedLine().GetNationalNumberPattern() + "|" + m.GetMobile().GetNationalNumberPattern() + ")$"
		plans = append(plans, numberingPlan{strconv.Itoa(int(m.GetCountryCode())), m.GetNationalPrefix(), regexp.MustCompile(pattern)})
	}
	return plans
})
