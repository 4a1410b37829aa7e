package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// Run this with -v to see the share of requests that ended partial or awaited approval, by cause.
func TestEveryoneInChinookAndSakila(t *testing.T) {
	everyone := os.Getenv("GOVD_TEST_EXHAUSTIVE") == "1"
	for _, sample := range []string{"chinook", "sakila"} {
		for _, phoneTag := range []string{"subject", "pii"} {
			for _, askedBy := range []string{"email", "phone"} {
				t.Run(fmt.Sprintf("%s by %s with phones as %s", sample, askedBy, phoneTag), func(t *testing.T) {
					lake := newKnownLake(t, "lake_samples.generate(root, Path(args[2]), args[3], args[4], args[5] == 'true')",
						testenv.Shared(t, "data/"+sample), askedBy, phoneTag, fmt.Sprint(everyone))
					// Several batches, so that there are bystanders even if everyone is asked for.
					answerEveryone(t, lake, max(4, len(lake.questions())/4+1))
				})
			}
		}
	}
}
