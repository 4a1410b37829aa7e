package storage

import (
	"errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// refusal is a read error that retrying will not fix.
type refusal struct{ cause, remedy string }

func (r refusal) Error() string { return r.cause }

// Refused is the error for a file that cannot be read until someone acts, such as an
// archived object. Its code says that the failure lasts, so that no job retries it.
func Refused(verb, name, cause, remedy string) error {
	return fault.New(fault.Unsupported, "cannot %s %s: %w", verb, personal.Of(name), refusal{cause, remedy})
}

// Remedy says what to do about an error from Refused. For any other it gives the fallback.
func Remedy(err error, fallback string) string {
	if r := (refusal{}); errors.As(err, &r) {
		return r.remedy
	}
	return fallback
}
