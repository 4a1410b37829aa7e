package e2e

import (
	"os"
	"testing"
)

// Run this with -v to see the share of requests that ended partial or awaited approval, by cause.
func TestEveryoneInAnotherEnginesLake(t *testing.T) {
	people, asked, batchSize := 60, 20, 10
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") == "1" {
		people, asked, batchSize = 2100, 1000, 200
	}
	answerEveryone(t, generatedLake(t, people, asked), batchSize)
}
