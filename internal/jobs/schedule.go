package jobs

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/govd/govd/internal/fault"
)

// Schedule says when work that a user has declared is due: "every " and a duration, or the five fields of cron, in
// UTC.
type Schedule string

const every = "every "

// Every is the schedule with a fixed period.
func Every(period time.Duration) Schedule { return Schedule(every + period.String()) }

// Cron is the schedule for the five fields of cron, or an error if they give no time.
func Cron(fields string) (Schedule, error) {
	s := Schedule(fields)
	if s.periodic() || strings.HasPrefix(fields, "@every") || s.Next(time.Now()) == 0 {
		return "", fault.New(fault.Invalid,
			"CRON takes five fields that some time matches, as in '30 2 * * MON-FRI': minute, hour, day, month and weekday")
	}
	return s, nil
}

func (s Schedule) periodic() bool { return strings.HasPrefix(string(s), every) }

// First is the time of the first run, as for Next. Work with a fixed period starts at once.
func (s Schedule) First(now time.Time) int64 {
	if s.periodic() {
		return now.UnixMilli()
	}
	return s.Next(now)
}

// Next is the time of the next run in Unix milliseconds, or 0 for never. Missed runs are skipped.
func (s Schedule) Next(now time.Time) int64 {
	text := string(s)
	if period, ok := strings.CutPrefix(text, every); ok {
		text = "@every " + period
	} else if strings.Contains(text, "TZ=") && !strings.Contains(text, " ") {
		return 0 // the library panics on a time zone alone
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil || parsed.Next(now.UTC()).IsZero() {
		return 0
	}
	return parsed.Next(now.UTC()).UnixMilli()
}
