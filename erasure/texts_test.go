package erasure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/privacy/requests/store"
)

const ana = "ana@example.com"

// users makes s.users, in which Ana's user name is a word, and Mia shares her phone with Uta.
func (s site) users() site {
	s.T.Helper()
	s.table("users", "id BIGINT PRIMARY KEY !customer_id, email STRING !email, phone STRING !phone, login STRING !username, first STRING ?name",
		`(10001234, '`+ana+`', '+44 20 7946 0958', 'sunshine', 'Ana'), (10001235, 'maria_`+ana+`', NULL, 'sunshine.girl', 'Sunshine'),
		(10001236, '`+mia+`', '020 7946 0953', 'mia77', 'Mia'), (10001237, '`+uta+`', '020 7946 0953', 'uta77', 'Uta')`)
	return s
}

// texts makes s.texts from texts in which «…» marks a mention, and gives its rows as they are and without the mentions.
func (s site) texts(body, mode string, marked ...string) (before, after []string) {
	s.T.Helper()
	var rows []string
	for i, text := range marked {
		plain, erased := strings.NewReplacer("«", "", "»", "").Replace(text), ""
		for j, part := range strings.Split(strings.ReplaceAll(text, "»", "«"), "«") {
			erased += []string{part, "[erased]"}[j%2]
		}
		rows, before, after = append(rows, fmt.Sprintf("(%d, '%s')", i, plain)), append(before, plain), append(after, erased)
	}
	s.table("texts", "n INT, "+body, strings.Join(rows, ", "))
	s.SQL("ALTER TABLE s.texts SET TBLPROPERTIES (" + history(mode) + ")")
	return before, after
}

const allTexts = "SELECT replace(body, '%5Berased%5D', '[erased]') FROM s.texts ORDER BY n"

func TestSureMentionsAreReplacedAndOthersAreNoObstacle(t *testing.T) {
	s := newSite(t).users()
	_, want := s.texts("body STRING ?text", "vacuum",
		"/exports/«"+ana+"».json", "mail «"+ana+"».Thanks", "«"+ana+"»-please call", "«ana=40example.com»", "bounce+«ana=example.com»@x.io",
		"rec-20260102-«02079460958».wav", "«020 7946\n0958»", "hi @«sunshine» there", "?user=«sunshine»&a=1", "/users/«sunshine»/likes",
		"customer_id=«10001234»", "customer #«10001234» rang", `{"author": "«sunshine»"}`, "«sunshine»", "«10001234»",
		"to "+ana+".au", "to ban"+ana, "to maria_"+ana+" today", "j."+ana, "ana=example.com")
	s.asPlanned("erased", ana)
	s.ExpectRows(allTexts, want...)
	s.ExpectRows("SELECT login, first FROM s.users WHERE id = 10001235", "sunshine.girl | Sunshine")
	s.clean("7946\n0958", "02079460958", ana+".json")
}

func TestUnsureTextsWaitForAnOfficer(t *testing.T) {
	marked := []string{"invoice_«" + ana + "».pdf", "q=mail+«" + ana + "»+now", "«" + ana + "».zip", "17-«02079460958»-3", "Thanks.«" + ana + "»",
		"Lovely week at the «Sunshine» Hotel", "«Sunshine» Hotel", "order «10001234» is late", `{"weather": "«sunshine»"}`}
	for _, body := range []string{"body STRING ?text", "body STRING"} {
		for _, c := range [][2]string{{"exclude", "vacuum"}, {"include", "vacuum"}, {"include", "keep"}, {"include", standIns}} {
			t.Run(body+" "+c[0]+" "+c[1], func(t *testing.T) {
				s := newSite(t).users()
				before, after := s.texts(body, c[1], append(marked, "to maria_"+ana+" today")...)
				version := s.version("s.texts")
				plan, id := s.plan(ana), s.file(ana)
				if found := s.ends(id, "partial").Report.Obstacles; len(found) != 1 || show(found) != show(plan.Obstacles) {
					t.Errorf("planned %s, got %s", show(plan.Obstacles), show(found))
				}
				s.mentions(plan.Obstacles, "main.s.texts.body", "9 texts may mention")
				s.ExpectRows(allTexts, before...)
				s.steer(id, c[0], "texts")
				if s.ends(id, "erased"); c[0] == "exclude" {
					s.ExpectRows(allTexts, before...)
					return
				}
				s.ExpectRows(allTexts, after...)
				s.clean("invoice_ana", "Sunshine Hotel", "order 10001234", "02079460958")
				if c[1] != "vacuum" {
					s.ExpectRows(strings.Replace(allTexts, "ORDER", fmt.Sprint("VERSION AS OF ", version, " ORDER"), 1), after...)
				}
			})
		}
	}
}

func TestAWholeValueOfAnUntaggedColumnCanBeRedactedOrExcluded(t *testing.T) {
	s := newSite(t).users()
	s.SQL("CREATE TABLE s.likes AS SELECT 'sunshine' AS username; CREATE TABLE s.days AS SELECT 'sunshine' AS weather")
	id := s.ends(s.file(ana), "partial").ID
	s.SQL("REDACT MENTIONS IN s.likes.username")
	s.ends(id, "partial")
	s.steer(id, "exclude", "days")
	s.ends(id, "erased")
	s.ExpectRows("SELECT username, weather FROM s.likes, s.days", "[erased] | sunshine")
}

func TestATextThatWasUpdatedAwayIsNotExcludedWithTheRest(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t).users()
		s.texts("body STRING ?text", mode, "Mia owes, rang from 020 7946 0953", "Uta rang from 020 7946 0953")
		id := s.ends(s.file(mia), "partial").ID
		s.SQL("UPDATE s.texts SET body = 'gone' WHERE n = 0")
		s.steer(id, "exclude", "texts")
		s.mentions(s.ends(id, "partial").Report.Obstacles, "1 text of old versions may mention")
		s.steer(id, "include", "texts")
		s.ends(id, "erased")
		s.clean("owes, rang from 020")
		s.ExpectRows(allTexts, "gone", "Uta rang from 020 7946 0953")
	})
}

func TestRowsAndTextsOfOneTableAreDecidedApart(t *testing.T) {
	s := newSite(t).users()
	s.table("calls", "n INT, phone STRING !phone, note STRING ?text", "(1, '020 7946 0953', 'x'), (2, '020 7946 0555', 'ring 020 7946 0953')")
	id := s.file(mia)
	s.mentions(s.ends(id, "partial").Report.Obstacles, "1 row holds a phone", "1 text may mention")
	s.steer(id, "include", "calls")
	s.ends(id, "partial")
	s.steer(id, "exclude", "calls")
	if kept := show(s.ends(id, "erased").Report.Kept); strings.Contains(kept, "rows in doubt") {
		t.Error(kept)
	}
	s.ExpectRows("SELECT note FROM s.calls", "ring 020 7946 0953")
}

func TestOfficerNotesLoseTheIdentitiesThatWereFollowed(t *testing.T) {
	s := newSite(t).users()
	file := func(kind, reference string) string {
		f := filing("customer_id=10001236")
		f.Type, f.Case, f.IdentityCheck = kind, reference, "rang 020-7946-0953"
		filed, err := s.Requests.File(t.Context(), s.Caller("admin"), f)
		s.Must(err)
		return filed[0].ID
	}
	access, id := file(store.Access, "copy_"+mia), file(store.Erasure, "DSAR "+mia)
	s.steer(id, "extend", "mailed "+mia)
	if r := s.ends(id, "erased"); r.Case != "DSAR [erased]" || r.Extension.Text != "mailed [erased]" || s.requests(access)[0].Case != "copy_[erased]" {
		t.Error(show(s.requests()))
	}
	s.clean(mia, "020-7946-0953")
}

func TestAccessSaysThatTextsWerePassedOver(t *testing.T) {
	s := newSite(t).users()
	s.texts("body STRING ?text", "vacuum", "ask "+kai, "ask "+mia)
	for who, outcome := range map[string]string{kai: "partial", mia: "fulfilled"} {
		f := filing(who)
		f.Type = store.Access
		filed, err := s.Requests.File(t.Context(), s.Caller("admin"), f)
		s.Must(err)
		s.Must(s.Privacy.Work(t.Context()))
		s.mentions(s.ends(filed[0].ID, outcome).Report, "main.s.texts.body", "1 text mentions the person")
	}
}
