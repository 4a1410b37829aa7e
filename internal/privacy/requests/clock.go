package requests

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/webhooks"
)

// dueSoon is how long before a deadline the reminder goes.
const dueSoon = 7 * 24 * time.Hour

// optOutDays are the business days that the CCPA gives an opt-out, or a request to limit (11 CCR 7026, 7027).
const optOutDays = 15

// deadline returns when a request is due. Under the GDPR that is one calendar month after receipt, or three if
// extended. Under the CCPA it is 45 days, or 90 if extended, and optOutDays for an opt-out. The result is in the
// time zone of receipt, since that decides the day.
func deadline(r *store.Request, extended bool) time.Time {
	months, days, received := 1, 45, inOwnZone(r.Received)
	if extended {
		months, days = 3, 90
	}
	switch {
	case optsOut(r):
		return addBusinessDays(received, optOutDays)
	case r.Regulation == "ccpa":
		return received.AddDate(0, 0, days)
	}
	return AddMonths(received, months)
}

func optsOut(r *store.Request) bool { return r.Regulation == "ccpa" && r.Restricts() }

// inOwnZone pins a time to its own UTC offset. A time read from JSON may otherwise be in this machine's zone, whose
// offset can change.
func inOwnZone(t time.Time) time.Time {
	if _, offset := t.Zone(); offset != 0 {
		return t.In(time.FixedZone("", offset))
	}
	return t.UTC()
}

// addBusinessDays skips weekends. It counts holidays, so the day it gives is never late.
func addBusinessDays(t time.Time, days int) time.Time {
	for days > 0 {
		if t = t.AddDate(0, 0, 1); t.Weekday() != time.Saturday && t.Weekday() != time.Sunday {
			days--
		}
	}
	return t
}

// Day is the date that a time has in its own zone, as midnight in UTC.
func Day(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }

// daysLeft counts the calendar days until a deadline, in the deadline's time zone.
func daysLeft(due, now time.Time) int64 {
	return int64(Day(due).Sub(Day(now.In(inOwnZone(due).Location()))) / (24 * time.Hour))
}

// ParseReceived reads a time of receipt: a date, or a time with its offset.
func ParseReceived(text string) (time.Time, error) {
	if strings.Contains(text, "T") {
		return time.Parse(time.RFC3339, text)
	}
	return time.Parse(time.DateOnly, text)
}

// AddMonths is the same day of another month, or its last if it has no such day.
func AddMonths(t time.Time, months int) time.Time {
	next := t.AddDate(0, months, 0)
	if next.Day() != t.Day() {
		return next.AddDate(0, 0, -next.Day())
	}
	return next
}

// lapsed reports whether the day of a deadline has ended.
func lapsed(due, now time.Time) bool { return daysLeft(due, now) < 0 }

// outstanding reports whether a request's clock still runs.
func outstanding(r *store.Request) bool { return !r.Ended() || r.Unfinished() }

// reminder returns the webhook event that a request's deadline calls for now (due soon or overdue), or "".
func reminder(r *store.Request, now time.Time) string {
	switch {
	case !outstanding(r):
		return ""
	case lapsed(r.Due, now):
		return webhooks.RequestOverdue
	case r.Due.Sub(now) < dueSoon:
		return webhooks.RequestDueSoon
	}
	return ""
}

// Workload counts the requests whose clocks still run, and those of them that are late.
func (s *Service) Workload(ctx context.Context, now time.Time) (open, overdue int64, err error) {
	all, err := store.Opened(ctx, s.Gate.DB)
	for _, r := range all {
		if outstanding(r) {
			open++
		}
		if reminder(r, now) == webhooks.RequestOverdue {
			overdue++
		}
	}
	return open, overdue, err
}

// Remind sends each reminder once for each deadline.
func (s *Service) Remind(ctx context.Context, now time.Time) error {
	open, err := store.Opened(ctx, s.Gate.DB)
	for _, r := range open {
		if event := reminder(r, now); err == nil && event != "" && event != r.Reminded {
			err = s.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
				r, err := store.Get(ctx, tx, r.ID)
				if err != nil || reminder(r, now) != event || r.Reminded == event {
					return err
				}
				r.Reminded = event
				if err := store.SaveOfficerNotes(ctx, tx, r); err != nil {
					return err
				}
				return s.Notices.Add(ctx, tx, webhooks.Notice{Event: event, Data: summary(r)})
			})
		}
	}
	return err
}
