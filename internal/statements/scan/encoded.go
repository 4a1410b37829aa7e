package scan

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"net/url"
	"strings"

	"github.com/govd/govd/internal/formats/encoded"
)

const (
	// maxLayers is how many encodings are undone in turn, as for base64 in JSON in a binary column. A search for a
	// person undoes no fewer.
	maxLayers = 3
	// maxDecoded bounds the work on one value, in bytes.
	maxDecoded = 1 << 20
)

// addEncoded takes what a value encodes: as a whole, or in its long words, as a URL or a JWT does.
func (p *profile) addEncoded(value string) {
	value = value[:min(len(value), maxDecoded)]
	if strings.Contains(value, "%") && !strings.Contains(value, " ") {
		if text, err := url.QueryUnescape(value); err == nil && encoded.IsText([]byte(text)) {
			p.addDecoded(text)
			return
		}
	}
	p.decoder.Each([]byte(value), func(w encoded.Word) {
		if w.From <= len(`\`) && w.To == len(value) {
			p.digests.add(w.Decoded, w.Hex && len(value) == 2*len(w.Decoded))
		}
		if encoded.IsText(w.Decoded) {
			p.addDecoded(string(w.Decoded))
		}
	})
}

// digest is the first 8 bytes of an MD5, SHA-1 or SHA-256. That is enough to tell them apart.
type digest uint64

// asDigest takes bytes for a digest if they have the size of one.
func asDigest(b []byte) (_ digest, ok bool) {
	if !encoded.HasDigestSize(b) {
		return 0, false
	}
	return digest(binary.BigEndian.Uint64(b)), true
}

// digestsOf serves to recognize digests that others made. Nothing relies on their strength.
func digestsOf(text string) [3]digest {
	b := []byte(text)
	short, medium, long := md5.Sum(b), sha1.Sum(b), sha256.Sum256(b)
	first := func(sum []byte) digest { return digest(binary.BigEndian.Uint64(sum)) }
	return [...]digest{first(short[:]), first(medium[:]), first(long[:])}
}
