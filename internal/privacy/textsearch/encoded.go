package textsearch

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"

	"github.com/govd/govd/internal/formats/encoded"
)

// maxEncodings is how many layers of base64 and hex are undone. Each may have escapes of its own.
const maxEncodings = 3

// inner returns the finder for what a word decodes to.
func (f *Finder) inner() *Finder {
	if f.next == nil {
		f.next = &Finder{set: f.set, encodings: f.encodings + 1, searchFolded: f.searchFolded}
	}
	f.next.Lenient, f.next.Others, f.next.doubted = f.Lenient, f.Others, false
	return f.next
}

// searchEncoded searches what the base64 and hex in a text stand for. It reports no places.
func (f *Finder) searchEncoded(text []byte, found func(owner int, at span)) {
	f.decoder.Each(text, func(w encoded.Word) {
		// The search of the text itself has seen a digest in bare hex.
		if !w.Hex || w.To-w.From != hex.EncodedLen(len(w.Decoded)) {
			f.searchDigest(w.Decoded, found)
		}
		if f.encodings < maxEncodings && encoded.IsText(w.Decoded) {
			// Handing found on would move every caller's closure to the heap, for each value that is searched.
			var owners []int
			inner := f.inner()
			inner.Each(w.Decoded, func(owner int) { owners = append(owners, owner) })
			for _, owner := range owners {
				found(owner, span{})
			}
			f.doubted = f.doubted || inner.doubted
		}
	})
}

// searchDigest looks for bytes among the set's digests, which are in hex.
func (f *Finder) searchDigest(b []byte, found func(owner int, at span)) {
	if !encoded.HasDigestSize(b) {
		return
	}
	var buffer [2 * sha256.Size]byte
	digest := hex.AppendEncode(buffer[:0], b)
	if f.searchFolded != nil {
		f.searchFolded(bytes.Clone(digest[:maxWord])) // its one term
	}
	for _, owner := range f.set.owners[string(digest)] {
		found(owner, span{})
	}
}

// isRawDigest reports whether a whole value may be a digest, as a binary column holds it.
func isRawDigest(value []byte) bool { return encoded.HasDigestSize(value) && !encoded.IsText(value) }

// shortestDigest is the size of an MD5, which may be less than that of any identifier.
const shortestDigest = md5.Size

// redactEncoded replaces each word that encodes only a mention. A word that encodes more is encoded again without its
// mentions, since the rest may be someone else's.
func (f *Finder) redactEncoded(text []byte, passes func(owner int) bool) []byte {
	var out []byte
	kept := 0
	f.decoder.Each(text, func(w encoded.Word) {
		before, word, after := text[:w.From], text[w.From:w.To], text[w.To:]
		if f.encodings == maxEncodings || mayGoOnUnderEscape(before, w, after) {
			return
		}
		rest := f.inner().Redact(w.Decoded, passes)
		if bytes.Equal(rest, w.Decoded) {
			return
		}
		out, kept = append(out, text[kept:w.From]...), w.To
		switch {
		case w.Hex && bytes.HasSuffix(before, []byte(`\`)), w.Hex && string(rest) != erased:
			out = hex.AppendEncode(append(out, word[:encoded.HexPrefix(word)]...), rest)
		case string(rest) == erased:
			out = append(out, marker(text, span{w.From, w.To})...)
		default:
			out = alphabetOf(before, word).AppendEncode(out, rest)
		}
	})
	if out == nil {
		return text
	}
	return append(out, text[kept:]...)
}

// mayGoOnUnderEscape reports whether a word may be a part of a longer one, in which a character is escaped, as in
// abc%2Bdef. Changing the part would garble the rest.
func mayGoOnUnderEscape(before []byte, w encoded.Word, after []byte) bool {
	if len(after) > 0 && bytes.IndexByte([]byte(`%&\`), after[0]) >= 0 && !bytes.HasPrefix(after, []byte(`\"`)) {
		if _, size := appendEscaped(nil, after); size > 0 {
			return true
		}
	}
	return len(before) > 0 && (bytes.IndexByte([]byte("%;"), before[len(before)-1]) >= 0 || before[len(before)-1] == '\\' && !w.Hex)
}

// alphabetOf tells which base64 a word is in. Where the word does not show it, a URL or a JWT around it does.
func alphabetOf(before, word []byte) *base64.Encoding {
	padded := bytes.HasSuffix(word, []byte("="))
	alphabet := base64.StdEncoding
	if bytes.ContainsAny(word, "-_") || !bytes.ContainsAny(word, "+/") &&
		(bytes.HasSuffix(before, []byte(".")) || inURL(tokenBefore(before, len(before)))) {
		alphabet = base64.URLEncoding
	}
	if !padded && (alphabet == base64.URLEncoding || len(word)%4 != 0 && !bytes.Contains(word, []byte("\n"))) {
		return alphabet.WithPadding(base64.NoPadding)
	}
	return alphabet
}
