// Package keys holds govd's key hierarchy.
//
// One master key, from a file or the environment, wraps every other key. Those
// are random, named, versioned and stored in the metastore, so destroying one
// row destroys all that it encrypted. A key is never used directly: HKDF
// derives a subkey for each use (encryption, keyed hashing, signing).
package keys

import (
	"bytes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"

	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/hkdf"

	"github.com/govd/govd/internal/fault"
)

// Size is the length of a generated key in bytes.
const Size = 32

// sealVersion is the first byte of everything that Seal makes.
const sealVersion = 1

// Key is one version of a named key. It prints as its name.
type Key struct {
	Name    string
	Version int

	material []byte
	aead     cipher.AEAD
}

func newKey(name string, version int, material []byte) *Key {
	k := &Key{Name: name, Version: version, material: material}
	k.aead, _ = chacha20poly1305.NewX(k.Derive("seal")) // fails only for a wrong length
	return k
}

// Random returns fresh key material.
func Random() []byte {
	material := make([]byte, Size)
	_, _ = rand.Read(material) // never fails
	return material
}

// Format keeps the material out of logs and errors.
func (k *Key) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "key %s v%d", k.Name, k.Version) }

// Material is the key itself, for algorithms that outside tools must reproduce.
func (k *Key) Material() []byte { return k.material }

// Derive returns the subkey for one purpose.
func (k *Key) Derive(purpose string) []byte {
	sub := make([]byte, Size)
	_, _ = io.ReadFull(hkdf.New(sha256.New, k.material, nil, []byte("govd/"+purpose)), sub) // fails only past 8 KiB
	return sub
}

// MAC returns a new HMAC-SHA-256 for one purpose.
func (k *Key) MAC(purpose string) hash.Hash { return hmac.New(sha256.New, k.Derive("mac/"+purpose)) }

// Signer returns the Ed25519 key that belongs to k.
func (k *Key) Signer() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.Derive("sign")) }

// Seal encrypts with XChaCha20-Poly1305. The result opens only with the same
// label, which keeps it from being moved to another row.
func (k *Key) Seal(plain []byte, label string) []byte {
	const head = 1 + chacha20poly1305.NonceSizeX
	out := make([]byte, head, head+len(plain)+chacha20poly1305.Overhead)
	out[0] = sealVersion
	_, _ = rand.Read(out[1:])
	return k.aead.Seal(out, out[1:], plain, []byte(label))
}

// Open reverses Seal.
func (k *Key) Open(sealed []byte, label string) ([]byte, error) {
	return k.OpenInPlace(bytes.Clone(sealed), label)
}

// OpenInPlace is Open that overwrites sealed with its result.
func (k *Key) OpenInPlace(sealed []byte, label string) ([]byte, error) {
	const head = 1 + chacha20poly1305.NonceSizeX
	if len(sealed) > head && sealed[0] == sealVersion {
		if plain, err := k.aead.Open(sealed[head:head], sealed[1:head], sealed[head:], []byte(label)); err == nil {
			return plain, nil
		}
	}
	return nil, fault.New(fault.Corrupt, "stored data does not decrypt under %v: it is damaged or from a newer govd, "+
		"or the key is not its own", k)
}
