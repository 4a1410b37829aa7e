// Package lexicon says what a word is known as: a name, a place or an ordinary English word. Its list is made from
// public data, which NOTICE credits, by the program in generate.
package lexicon

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Class is the set of things that a word is known as.
type Class uint16

// The classes. The list stores their numbers, so it must be made again if they change.
const (
	Given Class = 1 << iota
	Family
	// Popular marks a name that many people have.
	Popular
	// Word is in an English dictionary in lower case, and Common is in a small one.
	Word
	Common
	// Proper is in an English dictionary with a capital, as nationalities, brands and the famous are.
	Proper
	// Place is a country, a region or a large city. It may have several words.
	Place
	Country
)

// Is reports whether c has any of the classes.
func (c Class) Is(classes Class) bool { return c&classes != 0 }

// list has a line for each word: its key, a tab and its class.
//
//go:embed words.gz
var list []byte

var classes = sync.OnceValue(func() map[string]Class {
	var text strings.Builder
	r, err := gzip.NewReader(bytes.NewReader(list))
	if err == nil {
		_, err = io.Copy(&text, r) //nolint:gosec // The list is part of the program.
	}
	if err != nil {
		panic("the embedded list of words is damaged: " + err.Error())
	}
	all := make(map[string]Class, strings.Count(text.String(), "\n"))
	for line := range strings.Lines(text.String()) {
		key, number, _ := strings.Cut(strings.TrimSpace(line), "\t")
		class, _ := strconv.ParseUint(number, 10, 16)
		all[key] = Class(class)
	}
	return all
})

// Lookup gives the class of a Key, or 0 if it is unknown. The first call loads the list.
func Lookup(key string) Class { return classes()[key] }

// Key is a word in lower case and without accents.
func Key(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(word))
}
