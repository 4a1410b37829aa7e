package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/requests/store"
)

// lineFunc prints one line of a report. Tabs separate its columns.
type lineFunc func(format string, args ...any)

// printReport writes value as one line of JSON, or else what text writes, in columns.
func printReport(cmd *cobra.Command, value any, text func(line lineFunc)) error {
	if wantsJSON(cmd) {
		return printResult(cmd, value, "")
	}
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	text(func(format string, args ...any) {
		for i, arg := range args {
			if s, ok := arg.(string); ok {
				args[i] = printable(s)
			}
		}
		fmt.Fprintf(out, format+"\n", args...)
	})
	return out.Flush()
}

func printPlan(cmd *cobra.Command, plan *erasure.Report) error {
	return printReport(cmd, plan, func(line lineFunc) {
		line("Plan; nothing has changed. The outcome would be: %s", plan.Outcome())
		describeReport(line, plan)
	})
}

func printRequest(cmd *cobra.Command, r requests.Request) error {
	return printReport(cmd, r, func(line lineFunc) {
		line("%s", headline(r))
		for i, n := range []*store.Note{r.IdentityCheck, r.Extension, r.Refusal} {
			if n != nil {
				line("%s by %s on %s: %s", []string{"Identity checked", "Extended", "Refused"}[i],
					n.By, n.Time.Format(time.DateOnly), n.Text)
			}
		}
		if !r.ExportExpires.IsZero() {
			line("Its archive is kept until %s: govd request export %s FILE.zip", r.ExportExpires.Format(time.DateOnly), r.ID)
		}
		if r.Outcome == report.NotFound && r.InForce {
			line("It covers nobody: check the spelling. It will hide rows that arrive later.")
		}
		if r.LastError != "" {
			line("Its last attempt failed: %s", r.LastError)
		}
		if r.Report != nil {
			describeReport(line, r.Report)
		}
	})
}

func headline(r requests.Request) string {
	text := fmt.Sprintf("Request %s for %s: %s (due %s)", r.ID, r.Type, state(r), r.Due.Format(time.DateOnly))
	if r.Case != "" {
		text += ", case " + r.Case
	}
	return text
}

func state(r requests.Request) string {
	if r.Outcome != "" && (r.Type == store.Restriction || r.Type == store.Objection) {
		return r.Outcome + map[bool]string{true: ", in force", false: ", not in force"}[r.InForce]
	}
	if r.Outcome != "" {
		return r.Outcome
	}
	return strings.TrimSuffix(r.Status+", "+r.Step, ", ")
}

// describeErasure has columns for edited and held rows only if there are any.
func describeErasure(line lineFunc, tables []report.Table) {
	edits := slices.ContainsFunc(tables, func(t report.Table) bool { return t.Edited > 0 })
	holds := slices.ContainsFunc(tables, func(t report.Table) bool { return t.Held > 0 })
	optional := func(shown bool, cell any) string {
		if !shown {
			return ""
		}
		return fmt.Sprint(cell, "\t")
	}
	line("\n  table\tdeleted\tredacted\tshared\tunlinked\t" +
		optional(edits, "edited") + optional(holds, "held") + "kept\tfiles\thistory\tversions lost")
	for _, t := range tables {
		line("  %s\t%d\t%d\t%d\t%d\t"+optional(edits, t.Edited)+optional(holds, t.Held)+"%d\t%d\t%s\t%s",
			t.Name, t.Deleted, t.Redacted, t.Shared, t.Unlinked, t.Kept, t.Files, t.Mode, t.VersionsLost)
	}
	line("")
}

func describeReport(line lineFunc, r *erasure.Report) {
	if r.Approval != "" {
		line("It needs approval: %s.", r.Approval)
	}
	if r.ReadsEveryFile {
		line("It reads every file: the index is not used for this request.")
	}
	var found []string
	for _, kind := range slices.Sorted(maps.Keys(r.IdentitiesFound)) {
		found = append(found, fmt.Sprint(r.IdentitiesFound[kind], " ", kind))
	}
	if found != nil {
		line("Other identities found: %s.", strings.Join(found, ", "))
	}
	// Only an erasure's tables say what becomes of their history.
	if len(r.Tables) > 0 && r.Tables[0].Mode == "" {
		line("\n  table\trows found\tvalues corrected\tearlier rows")
		for _, t := range r.Tables {
			line("  %s\t%d\t%d\t%d", t.Name, t.Found, t.Corrected, t.Old)
		}
		line("")
	} else if len(r.Tables) > 0 {
		describeErasure(line, r.Tables)
	}
	for _, t := range r.Tables {
		for _, note := range t.Notes {
			line("Note: %s: %s.", t.Name, note)
		}
	}
	if r.VaultEntries > 0 {
		line("Vault entries: %d", r.VaultEntries)
	}
	for _, e := range r.Ends {
		if e.Archive {
			line("It destroys the archive of request %s for %s: deliver that first.", e.ID, e.Type)
		} else {
			line("It ends request %s for %s.", e.ID, e.Type)
		}
	}
	for _, o := range r.Obstacles {
		line("Obstacle: %s: %s.\n  Remedy: %s.", o.Place, o.Cause, o.Remedy)
	}
	for _, k := range r.Kept {
		line("Kept: %s: %s.", k.Place, k.Cause)
	}
	for _, recipient := range r.Recipients {
		line("The recipient %s.", recipient)
	}
	for _, path := range r.OutOfReach {
		line("Out of reach: %s", path)
	}
}
