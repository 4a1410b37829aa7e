package requests

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/pii/identifier"
)

const (
	maxFilings    = 10_000
	maxIdentities = 100
	maxValueBytes = 1024
)

// Identity is a value that identifies a person, such as their email address, together with its type.
type Identity struct {
	Type  string
	Value personal.Text
}

// Filing is one person's request.
type Filing struct {
	// ID, if set, makes filing idempotent: filing the same request again returns the stored one.
	ID string
	// Type is one of Types; by default, erasure.
	Type string
	// Case, if set, is the request's reference in the filer's own records. Several may share one.
	Case string
	// Regulation is "gdpr", the default, or "ccpa". It sets the deadline.
	Regulation string
	// Received is when the person asked; by default, now.
	Received   time.Time
	Identities []Identity
	// Purpose is the purpose of processing that an objection is to. On a restriction it is optional, and limits the
	// restriction to that purpose.
	Purpose     string
	Corrections []Correction
	// IdentityCheck says how the person proved who they are.
	IdentityCheck string
	// AwaitApproval starts the legal deadline, but does no work until the request is approved.
	AwaitApproval bool
	// ReadAll makes the request read every file, whatever the index says.
	ReadAll bool
	// Callbacks are URLs to notify of each change of status. Only the URLs of configured endpoints are called.
	Callbacks []string
}

// Types lists the types of request that users can file.
var Types = []string{store.Erasure, store.Access, store.Portability, store.Rectification, store.Restriction, store.Objection}

// KnownIdentityTypes can be used whatever the columns are tagged with.
var KnownIdentityTypes = []string{"email", "phone", "name", "username", "address", "ip", "credit_card", "iban", "national_id"}

var idForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func word(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func isText(value string) bool {
	return len(value) <= maxValueBytes && utf8.ValidString(value) && !strings.ContainsRune(value, 0)
}

// Draft checks a filing, and stores nothing.
func (s *Service) Draft(ctx context.Context, in *Intake, f Filing) (*store.Case, error) {
	p, err := in.Person(ctx, f.Identities)
	if err != nil {
		return nil, err
	}
	c := &store.Case{Record: store.NewSubjectRecord(p), Request: &store.Request{
		ID: cmp.Or(f.ID, uuid.NewString()), Type: cmp.Or(word(f.Type), store.Erasure),
		Regulation: cmp.Or(word(f.Regulation), "gdpr"), Purpose: word(f.Purpose),
		Received: inOwnZone(cmp.Or(f.Received, in.Now())).Truncate(time.Second), FiledBy: in.Who().Name, IdentityTypes: map[string]int{},
		ReadAll: f.ReadAll,
	}}
	switch {
	case !slices.Contains(Types, c.Type):
		return nil, fault.New(fault.Invalid, "the type of a request is one of %s", strings.Join(Types, ", "))
	case !idForm.MatchString(c.ID) || p.NamedIn(c.ID):
		return nil, fault.New(fault.Invalid, "a request's id has at most 64 letters, digits, dots, - and _; it is "+
			"kept for good, so it must not identify anyone")
	case c.Regulation != "gdpr" && c.Regulation != "ccpa":
		return nil, fault.New(fault.Invalid, "the regulation is gdpr or ccpa")
	case c.Received.After(in.Now().Add(24*time.Hour)) || c.Received.Year() < 2000:
		return nil, fault.New(fault.Invalid, "the time of receipt is in the future, or before the year 2000")
	case c.Purpose == "" && c.Type == store.Objection, c.Purpose != "" && !c.Restricts(), !gate.IsPurpose(c.Purpose):
		return nil, fault.New(fault.Invalid,
			"an objection takes a purpose, such as marketing; a restriction may, and no other request does")
	case (c.Type == store.Rectification) != (len(f.Corrections) > 0):
		return nil, fault.New(fault.Invalid, "a rectification takes corrections, and no other request does")
	}
	if c.Case, err = caseReference(f, p); err != nil {
		return nil, err
	}
	if f.IdentityCheck != "" {
		if c.IdentityCheck, err = note(in.Request, p, f.IdentityCheck); err != nil {
			return nil, err
		}
	}
	if c.Record.Corrections, err = resolve(ctx, in.Request, f.Corrections); err != nil {
		return nil, err
	}
	for _, correction := range f.Corrections {
		c.Record.Corrected = append(c.Record.Corrected, correction.told())
	}
	c.Callbacks, c.IgnoredCallbacks = s.Notices.Named(f.Callbacks)
	if s.SecondApproval {
		c.NeedsApproval, c.NotApprover = "every request does, by someone other than its filer", in.Who().ID
	} else if f.AwaitApproval {
		c.NeedsApproval = "it was filed to await approval"
	}
	var given []string
	for _, id := range f.Identities {
		kind := word(id.Type)
		c.IdentityTypes[kind]++
		clean, _ := identifier.Clean(kind, id.Value.Reveal()) // Person has checked it
		c.Record.Given = append(c.Record.Given, store.Identity{Type: kind, Value: clean})
		given = append(given, kind+"="+identifier.Normalize(kind, id.Value.Reveal()))
	}
	slices.Sort(given)
	mac := s.digests.MAC("request")
	err = json.NewEncoder(mac).Encode([]any{c.Type, c.Regulation, c.Purpose, given, c.Record.Corrections})
	c.Due, c.Digest = deadline(c.Request, false), mac.Sum(nil)
	return c, err
}

// File stores requests, all or none. An erasure requires the ERASE privilege on the metastore, and every other type
// MANAGE PRIVACY.
func (s *Service) File(ctx context.Context, caller gate.Caller, filings ...Filing) ([]Request, error) {
	return s.do(ctx, caller, "fileRequest", func(ctx context.Context, r *gate.Request) (Change, error) {
		return s.PrepareFiling(ctx, r, filings...)
	})
}

// PrepareFiling authorizes and validates File, and returns the Change that stores the requests.
func (s *Service) PrepareFiling(ctx context.Context, r *gate.Request, filings ...Filing) (Change, error) {
	if err := authorize(ctx, r, store.Erasure); err != nil {
		return nil, err
	}
	if len(filings) == 0 || len(filings) > maxFilings {
		return nil, fault.New(fault.LimitExceeded, "file 1 to %d requests at a time", maxFilings)
	}
	if slices.ContainsFunc(filings, func(f Filing) bool { return cmp.Or(word(f.Type), store.Erasure) != store.Erasure }) {
		if err := authorize(ctx, r, store.Access); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(filings, func(f Filing) bool { return cmp.Or(word(f.Type), store.Erasure) == store.Erasure }) {
		if err := s.Gate.Closed(ctx); err != nil { // a hold may be missing
			return nil, err
		}
	}
	placed := func(i int, err error) error {
		if len(filings) == 1 {
			return err
		}
		return fault.New(fault.From(err).Code, "request %d: %w", i+1, err)
	}
	in, cases := &Intake{Request: r}, make([]*store.Case, len(filings))
	for i, f := range filings {
		var err error
		if cases[i], err = s.Draft(ctx, in, f); err != nil {
			return nil, placed(i, err)
		}
	}
	return func(ctx context.Context, tx *metastore.Tx) (filed []Request, err error) {
		for i, c := range cases {
			stored, err := store.Get(ctx, tx, c.ID)
			if fault.Is(err, fault.NotFound) {
				stored, err = c.Request, s.Store.Insert(ctx, tx, c.Request, c.Record)
			}
			if err != nil {
				return nil, err
			}
			if !bytes.Equal(stored.Digest, c.Digest) {
				return nil, placed(i, fault.New(fault.Conflict, "the id %s belongs to a different request", c.ID))
			}
			r.Note("requests", c.ID)
			r.Note("types", c.Type)
			filed = append(filed, Describe(stored))
		}
		return filed, nil
	}, nil
}

// FileOwn stores a request that govd itself makes. It needs a Type and FiledBy.
func (s *Service) FileOwn(ctx context.Context, tx *metastore.Tx, request *store.Request, record *store.SubjectRecord) error {
	request.ID, request.Regulation, request.Received, request.IdentityTypes = uuid.NewString(), "gdpr",
		time.Now().UTC().Truncate(time.Second), map[string]int{}
	request.Due = deadline(request, false)
	for kind, spellings := range record.Person.Identities {
		request.IdentityTypes[kind] = 1
		record.Given = append(record.Given, store.Identity{Type: kind, Value: identifier.Normalize(kind, spellings.List()[0])})
	}
	if err := s.Store.Insert(ctx, tx, request, record); err != nil {
		return err
	}
	return s.Gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "privacy", Action: "fileRequest", ActorName: "govd",
		Params: map[string]string{"requests": request.ID, "types": request.Type, "origin": request.FiledBy}})
}
