package pii

import "github.com/govd/govd/pii/detect"

// Redact replaces the personal data in a text by its type in brackets, as SQL's
// redact_pii does with the built-in patterns. With types, such as "email", it
// replaces only those.
func Redact(text string, types ...string) string { return detect.Redact(text, nil, types) }
