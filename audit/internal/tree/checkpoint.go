package tree

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/internal/fault"
)

// The kinds of checkpoint. The kind says what happened to the events from First through Size.
const (
	// Batch says that they were appended together.
	Batch = "batch"
	// Retired says that retention has dropped them.
	Retired = "retired"
)

// Checkpoint is a signed statement of the tree at one size, in the C2SP
// tlog-checkpoint format. Its extension line vouches for a range of events by
// itself, so damage elsewhere leaves that range verifiable.
type Checkpoint struct {
	Size int64
	Root tlog.Hash

	Kind      string
	First     int64
	RangeRoot tlog.Hash
}

const layout = "%s\n%d\n%s\ngovd-1 %s %d %s\n"

// Key checks checkpoints.
type Key struct {
	note.Verifier
	// Text is the public key, in the form that signed notes use.
	Text string
}

// ParseKey reads a Key's Text.
func ParseKey(text string) (Key, error) {
	text = strings.TrimSpace(text)
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return Key{}, fault.New(fault.Invalid, "that is not an audit log's public key; `govd audit key` prints one")
	}
	return Key{verifier, text}, nil
}

// Open checks a checkpoint's signature, and reads it.
func (k Key) Open(signed string) (Checkpoint, error) {
	// Shells and editors add and drop final newlines, and some turn them into CRLF.
	signed = strings.TrimSpace(strings.ReplaceAll(signed, "\r\n", "\n")) + "\n"
	n, err := note.Open([]byte(signed), note.VerifierList(k.Verifier))
	if err != nil {
		return Checkpoint{}, fault.New(fault.Invalid, "the checkpoint is damaged, or is not signed by the key of %s", k.Name())
	}
	var c Checkpoint
	var origin, root, rangeRoot string
	if _, err = fmt.Sscanf(n.Text, layout, &origin, &c.Size, &root, &c.Kind, &c.First, &rangeRoot); err == nil {
		if c.Root, err = tlog.ParseHash(root); err == nil {
			c.RangeRoot, err = tlog.ParseHash(rangeRoot)
		}
	}
	if err != nil || origin != k.Name() {
		return c, fault.New(fault.Unsupported, "the checkpoint is not in a format that this govd knows")
	}
	return c, nil
}

// Signer makes checkpoints. The log's name is derived from its key.
type Signer struct {
	Key
	private ed25519.PrivateKey
}

// NewSigner returns the signer for a key.
func NewSigner(private ed25519.PrivateKey) (*Signer, error) {
	public := private.Public().(ed25519.PublicKey)
	sum := sha256.Sum256(public)
	text, err := note.NewEd25519VerifierKey(fmt.Sprintf("govd/audit/%x", sum[:8]), public)
	if err != nil {
		return nil, err
	}
	key, err := ParseKey(text)
	return &Signer{key, private}, err
}

// Sign implements note.Signer.
func (s *Signer) Sign(message []byte) ([]byte, error) { return ed25519.Sign(s.private, message), nil }

// Seal signs a checkpoint.
func (s *Signer) Seal(c Checkpoint) (string, error) {
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf(layout, s.Name(), c.Size, c.Root, c.Kind, c.First, c.RangeRoot)}, s)
	return string(signed), err
}
