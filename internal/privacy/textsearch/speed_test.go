package textsearch

import (
	"fmt"
	"testing"
)

func BenchmarkOrdinaryText(b *testing.B) {
	texts := map[string]string{
		"prose":   "The parcel was left with a neighbour, and the customer asked us to ring before the next delivery.",
		"accents": "Le colis a été déposé chez un voisin, et la cliente préfère être appelée avant la livraison.",
		"json":    `{"order":48213377,"at":"2026-03-14 09:26:53","total":129.95,"phone":"+44 161 496 0753","sku":"A-2231"}`,
		"url":     "https://shop.example.com/search?q=red%20shoes&page=2&session=8f14e45fceea167a5a36dedd4bea2543",
	}
	for _, people := range []int{1, 10_000} {
		s := New()
		for i := range people {
			s.AddIdentity("email", fmt.Sprintf("person%d@example.org", i), i)
			s.AddIdentity("phone", fmt.Sprintf("+4420%08d", 70_000_000+i*997), i)
		}
		for _, name := range []string{"prose", "accents", "json", "url"} {
			b.Run(fmt.Sprint(name, "/", people), func(b *testing.B) {
				f, text := s.Finder(), []byte(texts[name])
				for b.Loop() {
					if f.Any(text) {
						b.Fatal("found someone")
					}
				}
			})
		}
	}
}
