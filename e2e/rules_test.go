package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheGuideToRulesInGit(t *testing.T) {
	t.Parallel()
	followExamples(t, "docs/guides/rules-in-git.md")
}

func TestApplyAsksAgainIfThePlanChanges(t *testing.T) {
	t.Parallel()
	s, admin := newServer(t)
	s.admin("CREATE USER ana; CREATE SCHEMA shop")
	s.env = []string{"GOVD_URL=" + s.url, "GOVD_TOKEN=" + admin}
	file := s.file("GOVERN SCHEMA shop;\r\nGRANT SELECT ON SCHEMA shop TO :who;\r\n")
	s.fails(1, "the variable who has no value; give it one with --set (line 2, column 32)", "plan", "-f", file)
	s.fails(4, "differ", "plan", "-f", file, "--set", "who=ana")
	s.fails(1, "add --yes", "apply", "-f", file, "--set", "who=ana")

	var plans strings.Builder
	apply := s.command("apply", "-f", file, "--set", "who=ana")
	apply.Stdout = &plans
	answers, questions := must(apply.StdinPipe()), bufio.NewReader(must(apply.StderrPipe()))
	if err := apply.Start(); err != nil {
		t.Fatal(err)
	}
	must(questions.ReadString(']'))
	s.admin("GRANT MODIFY ON SCHEMA shop TO ana")
	must(io.WriteString(answers, "y\n"))
	if again := must(questions.ReadString(']')); !strings.Contains(again, "has changed") {
		t.Errorf("it asked %q", again)
	}
	s.rows(admin, "SHOW GRANTS ON SCHEMA shop", `[["ana","MODIFY","SCHEMA","main.shop"]]`)
	must(io.WriteString(answers, "yes\n"))
	must(io.ReadAll(questions))
	if err := apply.Wait(); err != nil || !strings.Contains(plans.String(), "- GRANT MODIFY") {
		t.Errorf("%v\n%s", err, &plans)
	}
	s.govd("plan", "-f", file, "--set", "who=ana")
	if exported := s.govd("export", "--schema", "shop"); !strings.Contains(exported, "GRANT SELECT ON SCHEMA shop TO `ana`;") {
		t.Error(exported)
	}
}

// The process is killed as soon as it has rehearsed, which is while it applies. A slow test may kill it later.
func TestAKilledApplyLeavesAllOrNothing(t *testing.T) {
	t.Parallel()
	const functions = 400
	s, file := newSite(t), ""
	for i := range functions {
		file += fmt.Sprintf("CREATE FUNCTION f%d() RETURN 1;\n", i)
	}
	apply, ended := s.command("apply", "--dir", s.dir, "--yes", "-f", s.file(file)), make(chan error, 1)
	if err := apply.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { ended <- apply.Wait() }()
	for _, rehearsing := range []bool{true, false} {
		await(t, "the rehearsal", func() bool {
			return len(ended) > 0 || rehearsing == (len(must(filepath.Glob(filepath.Join(s.dir, "run", "*", "excerpt-*")))) > 0)
		})
	}
	time.Sleep(50 * time.Millisecond)
	_ = apply.Process.Signal(os.Kill)
	<-ended
	made := strings.Count(s.govd("export", "--dir", s.dir), "CREATE OR REPLACE FUNCTION")
	if made != 0 && made != functions {
		t.Errorf("%d of %d functions were made", made, functions)
	}
	s.gives("SELECT count(*) FROM system.access.audit WHERE action_name = 'createFunction'", fmt.Sprint(made))
}
