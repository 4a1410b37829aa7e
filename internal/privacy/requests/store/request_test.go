package store

import (
	"testing"

	"github.com/govd/govd/internal/privacy/report"
)

func TestMentionsAreFoundByCodeAndInReportsStoredWithoutCodes(t *testing.T) {
	coded, err := encode(&Request{Format: format, Report: &report.Report{Obstacles: []report.Finding{
		{Place: "t.a", Cause: "any wording", Code: report.Mentions},
		{Place: "t.b", Cause: "its comments mention the person"},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	const released = `{"format": 1, "report": {"obstacles": [
		{"place": "t.a", "cause": "1 stored value mentions the person"}, {"place": "t.b", "cause": "it cannot be read"}]}}`
	for _, text := range []string{string(coded), released} {
		if r, err := decode(text, "{}"); err != nil || !r.Report.HasMentionsIn("T.A") || r.Report.HasMentionsIn("t.b") {
			t.Errorf("%s gives %+v, %v", text, r, err)
		}
	}
}
