package store

import (
	"encoding/json"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
)

// SubjectRecord is the encrypted part of a request: who the person is, and what was found about them. An erasure destroys
// the rows that this was learned from, so the subject record is saved before each change.
type SubjectRecord struct {
	Format int              `json:"format"`
	Given  []Identity       `json:"given"`
	Person *subjects.Person `json:"person"`
	// Tables are by id.
	Tables map[string]*Table `json:"tables"`
	// Personal are the values of the person's `pii` cells, to look for in vaults.
	Personal     subjects.Strings `json:"personal"`
	VaultEntries int64            `json:"vault_entries"`
	Sources      subjects.Strings `json:"sources"`
	Kept         []report.Finding `json:"kept"`
	// Redact are the columns, though not tagged `pii`, in which an officer has had mentions replaced.
	Redact []catalog.Place `json:"redact,omitempty"`
	// Orphaned has the ids of the tables that had orphans when the request began.
	Orphaned subjects.Strings `json:"orphaned,omitempty"`
	// Questions are the tables whose rows in doubt an officer may decide.
	Questions []Question `json:"questions,omitempty"`
	// Texts has, by table, what an officer has said of the texts that may mention the person.
	Texts map[string]TextAnswers `json:"texts,omitempty"`
	// Trail is kept only where there are recipients of shares.
	Trail recipients.Trail `json:"trail,omitempty"`

	// Expiry has, by table, the rows that a retention removes.
	Expiry      map[string]subjects.Expiry `json:"expiry,omitempty"`
	Corrections []Correction               `json:"corrections,omitempty"`
	// Corrected are the corrections as they were filed, to tell recipients.
	Corrected []Corrected `json:"corrected,omitempty"`
	// Archive is the result of an access request.
	Archive json.RawMessage `json:"archive,omitempty"`
}

// Question is a table with rows in doubt.
type Question struct {
	Table string `json:"table"`
	Name  string `json:"name"`
	// Claimable is set if something ties the rows to the person, so that they can be included.
	Claimable bool `json:"claimable,omitempty"`
	// Texts is set if the question is about texts rather than rows, and Old if only old versions have those texts.
	Texts bool `json:"texts,omitempty"`
	Old   bool `json:"old,omitempty"`
}

// Ask adds to the Questions.
func (t *SubjectRecord) Ask(table, name string, claimable bool) {
	if i := slices.IndexFunc(t.Questions, func(q Question) bool { return q.Table == table && !q.Texts }); i >= 0 {
		t.Questions[i].Claimable = t.Questions[i].Claimable || claimable
	} else {
		t.Questions = append(t.Questions, Question{Table: table, Name: name, Claimable: claimable})
	}
}

// Answer says whether texts are about the person. It is empty until an officer has said.
type Answer string

// The answers.
const (
	Included Answer = "included"
	Excluded Answer = "excluded"
)

// TextAnswers holds an officer's decisions on a table's unsure texts: those in the latest version, and those only
// in old versions. Excluding the latest texts says nothing about the old ones, which may have been changed
// precisely because they were about the person.
type TextAnswers struct {
	Latest Answer `json:"latest,omitempty"`
	Old    Answer `json:"old,omitempty"`
}

// AnswerTexts records an officer's word on a question about texts.
func (t *SubjectRecord) AnswerTexts(q Question, theirs bool) {
	answers := t.Texts[q.Table]
	switch {
	case theirs && q.Old:
		answers.Old = Included
	case theirs:
		answers = TextAnswers{Included, Included}
	case q.Old:
		answers.Old = Excluded
	default:
		answers.Latest = Excluded
	}
	if t.Texts == nil {
		t.Texts = map[string]TextAnswers{}
	}
	t.Texts[q.Table] = answers
}

// Identity is an identity as the request gave it.
type Identity struct {
	Type  string `json:"identity_type"`
	Value string `json:"identity_value"`
}

// Table is a SubjectRecord's part about one table.
type Table struct {
	// Values are all the text of the person's rows, to look for in the log.
	Values subjects.Strings `json:"values"`
	// Short holds, by place, the personal values that may be vault tokens or may only look like them.
	Short []Cells `json:"short,omitempty"`
	// Files has what was first found in each file that held the person.
	Files   map[string]report.Rows `json:"files"`
	History report.History         `json:"history"`
	// ChangeFiles names the change data files of the erasure's own commits that may hold the person's rows without
	// any identity or key to find them by.
	ChangeFiles []string `json:"change_files,omitempty"`
	// Corrected counts the values that a rectification has changed.
	Corrected int64 `json:"corrected,omitempty"`
}

// Remember adds to Values.
func (t *Table) Remember(values ...string) { t.Values = t.Values.Add(values...) }

// Cells are some values of one place.
type Cells struct {
	Place  catalog.Place    `json:"place"`
	Values subjects.Strings `json:"values"`
}

// AddShort adds to Short.
func (t *Table) AddShort(place catalog.Place, value string) {
	i := slices.IndexFunc(t.Short, func(c Cells) bool { return c.Place == place })
	if i < 0 {
		i, t.Short = len(t.Short), append(t.Short, Cells{Place: place})
	}
	t.Short[i].Values = t.Short[i].Values.Add(value)
}

// Correction is the right value, as text or nil for NULL, of a column.
type Correction struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	// Path leads to a value inside the column, as that of a catalog.Place does.
	Path  string  `json:"path,omitempty"`
	Value *string `json:"value"`
	// Old, if set, picks the rows that hold it.
	Old *string `json:"old,omitempty"`
	// Seal is the hashing or tokenizing step already applied to Value and Old, for a column that is hashed or
	// tokenized on write.
	Seal string `json:"seal,omitempty"`
	// Replaced are the wrong values that were found, to look for in copies.
	Replaced []*string `json:"replaced,omitempty"`
}

// Corrected is a correction as it was filed.
type Corrected struct {
	Column string  `json:"column"`
	Value  *string `json:"value"`
	Old    *string `json:"old_value,omitempty"`
}

// NewSubjectRecord starts a subject record.
func NewSubjectRecord(p *subjects.Person) *SubjectRecord {
	return &SubjectRecord{Format: format, Person: p, Tables: map[string]*Table{}}
}

// Table gives the part about a table, making it if need be.
func (t *SubjectRecord) Table(id string) *Table {
	if t.Tables[id] == nil {
		t.Tables[id] = &Table{Files: map[string]report.Rows{}}
	}
	return t.Tables[id]
}

// Subject is the person, for following their rows to recipients.
func (t *SubjectRecord) Subject() recipients.Subject {
	s := recipients.Subject{Trail: &t.Trail}
	for _, given := range t.Given {
		s.Given = append(s.Given, [2]string{given.Type, given.Value})
	}
	return s
}
