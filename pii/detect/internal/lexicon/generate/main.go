// Generate makes the lexicon's list from public files. Put these in one folder:
//
//   - english-*, american-* and british-*, from /usr/share/dict/scowl in Debian's scowl 2020.12.07
//   - dist.all.last, dist.female.first and dist.male.first, the names of the 1990 United States census
//   - yob1880.txt to yob2018.txt, the national data on given names of the United States Social Security Administration
//   - common-forenames-by-country.csv and common-surnames-by-country.csv, from
//     github.com/sigpwned/popular-names-by-country-dataset at eb62e13
//   - cities15000.txt, admin1Codes.txt and countryInfo.txt of GeoNames, as in Debian 12's libtimezonemap-data
//
// Then, in the lexicon's folder:
//
//	go run ./generate FOLDER >words.new && mv words.new words.gz
package main

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

const (
	// How many of the census's most frequent names count as popular.
	popularGiven, popularFamily = 1000, 5000
	// largeCity is a number of inhabitants.
	largeCity = 100_000
)

type list struct {
	folder  string
	classes map[string]lexicon.Class
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	l := list{os.Args[1], map[string]lexicon.Class{}}
	l.addDictionary()
	l.addNames()
	l.addPlaces()
	l.addBirths()
	out, _ := gzip.NewWriterLevel(os.Stdout, gzip.BestCompression) // the level is valid
	for _, key := range slices.Sorted(maps.Keys(l.classes)) {
		_, _ = fmt.Fprintf(out, "%s\t%d\n", key, l.classes[key]) // Close returns any error
	}
	if err := out.Close(); err != nil {
		log.Fatal(err)
	}
}

var wordForm = regexp.MustCompile(`^\pL[\pL -]*\pL$|^[ai]$`)

func (l list) add(word string, class lexicon.Class) {
	if key := lexicon.Key(word); wordForm.MatchString(key) {
		l.classes[key] |= class
	}
}

func (l list) lines(file string) []string {
	content, err := os.ReadFile(filepath.Join(l.folder, file))
	if err != nil {
		log.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(content)), "\n")
}

// addDictionary reads SCOWL, whose files are numbered by the size of the smallest dictionary that has their words.
func (l list) addDictionary() {
	addAll := func(class lexicon.Class, files ...string) {
		for _, file := range files {
			for _, word := range l.lines(file) {
				l.add(word, class)
			}
		}
	}
	for _, spelling := range []string{"english", "american", "british"} {
		words := spelling + "-words."
		addAll(lexicon.Word|lexicon.Common, words+"10", words+"20")
		addAll(lexicon.Word, words+"35", words+"40", words+"50")
	}
	addAll(lexicon.Proper, "english-upper.10", "english-upper.35", "english-upper.40", "english-upper.50", "english-proper-names.50")
}

func (l list) addNames() {
	census := func(file string, class lexicon.Class, popular int) {
		for rank, line := range l.lines(file) {
			name := strings.Fields(line)[0]
			if l.add(name, class); rank < popular {
				l.add(name, lexicon.Popular)
			}
		}
	}
	census("dist.female.first", lexicon.Given, popularGiven)
	census("dist.male.first", lexicon.Given, popularGiven)
	census("dist.all.last", lexicon.Family, popularFamily)
	byCountry := func(file string, class lexicon.Class) {
		rows, err := csv.NewReader(strings.NewReader(strings.Join(l.lines(file), "\n"))).ReadAll()
		if err != nil {
			log.Fatal(err)
		}
		local := slices.Index(rows[0], "Localized Name")
		for _, row := range rows[1:] {
			l.add(row[local], class|lexicon.Popular)
			l.add(row[local+1], class|lexicon.Popular) // in Latin letters
		}
	}
	byCountry("common-forenames-by-country.csv", lexicon.Given)
	byCountry("common-surnames-by-country.csv", lexicon.Family)
}

// addBirths adds the given names of many languages that the census lacks. Children are named after almost anything,
// so a word that is known as something else must have been given often.
func (l list) addBirths() {
	const firstYear, lastYear, seldom, often = 1880, 2018, 25, 2000
	births := map[string]int{}
	for year := firstYear; year <= lastYear; year++ {
		for _, line := range l.lines(fmt.Sprintf("yob%d.txt", year)) {
			fields := strings.Split(strings.TrimSpace(line), ",")
			n, _ := strconv.Atoi(fields[2])
			births[lexicon.Key(fields[0])] += n
		}
	}
	for name, n := range births {
		class := l.classes[name]
		enough := n >= often || n >= seldom && !class.Is(lexicon.Proper|lexicon.Popular)
		if len(name) > 2 && !class.Is(lexicon.Word|lexicon.Place) && enough {
			l.add(name, lexicon.Given)
		}
	}
}

func (l list) addPlaces() {
	each := func(file string, visit func(fields []string)) {
		for _, line := range l.lines(file) {
			if !strings.HasPrefix(line, "#") {
				visit(strings.Split(line, "\t"))
			}
		}
	}
	each("countryInfo.txt", func(f []string) { l.add(f[4], lexicon.Place|lexicon.Country) })
	each("admin1Codes.txt", func(f []string) { l.add(f[1], lexicon.Place) })
	each("cities15000.txt", func(f []string) {
		if inhabitants, _ := strconv.Atoi(f[14]); inhabitants >= largeCity {
			l.add(f[1], lexicon.Place)
		}
	})
}
