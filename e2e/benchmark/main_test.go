package main

import (
	"os"
	"strings"
	"testing"
)

func TestRowsShowAMissedTarget(t *testing.T) {
	b := benchmark{pattern: "Thing", figures: []figure{{"10", "a/b", atMost(2), "Time"}, {"1", "a/b", atMost(2), "Less"}, {"1", "speedup", atLeast(30), "Gain"}}}
	got, err := b.rows("BenchmarkThing/1-2 \t 1\t 9 a/b-cpu\t 0.5 a/b\t 25.4 speedup\nBenchmarkThing/10-2 \t 1\t 2.5 a/b\nPASS\n")
	want := "| `Thing` | Time | 2.50 | at most 2: **missed** |\n| `Thing` | Less | 0.50 | at most 2 |\n| `Thing` | Gain | 25 | at least 30: **missed** |\n"
	if got != want || err != nil {
		t.Errorf("%s%v", got, err)
	}
	if _, err := b.rows("PASS\n"); err == nil {
		t.Error("a benchmark that reported nothing passed")
	}
}

func TestTheManualHasEveryFigure(t *testing.T) {
	page, err := os.ReadFile("../../docs/performance.md")
	for _, b := range benchmarks {
		for _, f := range b.figures {
			if err != nil || !strings.Contains(string(page), "| `"+b.name()+"` | "+f.text+" |") {
				t.Errorf("docs/performance.md lacks %q (%v)", f.text, err)
			}
		}
	}
}
