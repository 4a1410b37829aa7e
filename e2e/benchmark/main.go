// Command benchmark runs govd beside its peers, and prints the table of
// docs/performance.md. From the repository's root:
//
//	go run ./e2e/benchmark [NAME…]
//
// Each benchmark runs its two sides in turn, so that a change in the machine's
// load falls on both. A missed target is shown; only a failure sets the exit status.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(wanted []string) error {
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name())
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no %s; choose from %s", name, strings.Join(names, ", "))
		}
	}
	fmt.Println("| Benchmark | Figure | Measured | Target |\n|---|---|---|---|")
	for _, b := range benchmarks {
		if len(wanted) > 0 && !slices.Contains(wanted, b.name()) {
			continue
		}
		var output strings.Builder
		cmd := exec.Command("go", "test", b.pkg, "-run", "^$", "-bench", "^Benchmark"+b.pattern+"$", "-benchtime", fmt.Sprint(b.turns, "x"), "-timeout", "1h")
		// With CI set, a missing peer is a failure rather than a skip.
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "CI=true"), io.MultiWriter(&output, os.Stderr), os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", b.name(), err)
		}
		rows, err := b.rows(output.String())
		if err != nil {
			return err
		}
		fmt.Print(rows)
	}
	return nil
}

func (b benchmark) name() string { return strings.Split(b.pattern, "/")[0] }

// rows turns the output of go test into lines of the table.
func (b benchmark) rows(output string) (string, error) {
	var rows strings.Builder
	for _, f := range b.figures {
		name := strings.TrimSuffix(b.name()+"/"+f.part, "/")
		found := regexp.MustCompile(`(?m)^Benchmark` + regexp.QuoteMeta(name) + `(?:-\d+)?\s.*\s([\d.]+) ` + regexp.QuoteMeta(f.unit) + `(?:\s|$)`).FindStringSubmatch(output)
		if found == nil {
			return "", fmt.Errorf("%s did not report %s", name, f.unit)
		}
		value, err := strconv.ParseFloat(found[1], 64)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s |\n", b.name(), f.text, spell(value), f.target.judge(value))
	}
	return rows.String(), nil
}

func spell(value float64) string {
	if value >= 20 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// target bounds a figure from one side, or from neither.
type target struct{ atLeast, atMost float64 }

func (t target) judge(value float64) (verdict string) {
	if t.atLeast > 0 {
		verdict = fmt.Sprint("at least ", t.atLeast)
	} else if t.atMost > 0 {
		verdict = fmt.Sprint("at most ", t.atMost)
	}
	if value < t.atLeast || t.atMost > 0 && value > t.atMost {
		verdict += ": **missed**"
	}
	return verdict
}
