package pgwire

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

func endsTransaction(verb string) bool {
	return verb == "commit" || verb == "end" || verb == "rollback" || verb == "abort"
}

// isOwn reports whether a statement concerns only the connection, as BEGIN and SET do.
func isOwn(words []string) bool {
	switch words[0] {
	case "begin", "start", "savepoint", "release", "reset", "discard", "deallocate":
		return true
	case "set":
		return len(words) > 1 && words[1] != "tag"
	case "show":
		_, known := defaults[settingName(words[1:])]
		return known
	}
	return endsTransaction(words[0])
}

// command runs a statement for which isOwn is true, and returns its command tag. Transactions are read-only and READ
// COMMITTED, so ROLLBACK has nothing to undo.
func (c *conn) command(ctx context.Context, words []string, out statements.Output) (string, error) {
	verb, rest := words[0], words[1:]
	tag := strings.ToUpper(verb)
	switch verb {
	case "begin", "start":
		if err := checkIsolation(rest); err != nil {
			return "", err
		}
		c.state = inTransaction
		return "BEGIN", nil
	case "commit", "end", "rollback", "abort":
		if tag = "ROLLBACK"; c.state != aborted && (verb == "commit" || verb == "end") {
			tag = "COMMIT"
		}
		if c.state != idle && (slices.Contains(rest, "to") || slices.Contains(rest, "chain") && !slices.Contains(rest, "no")) {
			c.state = inTransaction
		} else {
			c.state = idle
			c.closePortals()
			return tag, c.endLocalSettings(ctx)
		}
	case "savepoint", "release":
		if c.state == idle {
			return "", refusal("25P01", fault.Invalid, "a savepoint needs a transaction")
		}
	case "deallocate":
		name := words[len(words)-1]
		if delete(c.prepared, name); name == "all" {
			clear(c.prepared)
			return "DEALLOCATE ALL", nil
		}
	case "discard":
		if slices.Contains(rest, "all") {
			clear(c.prepared)
			return "DISCARD ALL", c.reset(ctx, "all")
		}
	case "reset":
		return tag, c.reset(ctx, settingName(rest))
	case "set":
		return tag, c.setCommand(ctx, rest)
	case "show":
		name := settingName(rest)
		if err := out.Columns([]types.Field{{Name: name, Type: types.String}}); err != nil {
			return "", err
		}
		return tag, out.Row([]any{c.settings.now[name]})
	}
	return tag, nil
}

func checkIsolation(words []string) error {
	if slices.Contains(words, "serializable") || slices.Contains(words, "repeatable") {
		return fault.New(fault.Unsupported, "each statement reads the latest commit, so the only isolation level is READ COMMITTED")
	}
	return nil
}

func (c *conn) setCommand(ctx context.Context, words []string) error {
	local := words[0] == "local"
	if local || words[0] == "session" {
		words = words[1:]
	}
	var name string
	var values []string
	switch phrase := strings.Join(words, " "); {
	case strings.HasPrefix(phrase, "transaction "):
		return checkIsolation(words)
	case strings.HasPrefix(phrase, "characteristics "):
		if err := checkIsolation(words); err != nil || !strings.Contains(phrase, "read only") && !strings.Contains(phrase, "read write") {
			return err
		}
		name, values = "default_transaction_read_only", []string{strconv.FormatBool(slices.Contains(words, "only"))}
	case strings.HasPrefix(phrase, "time zone "):
		name, values = "timezone", words[2:]
	case strings.HasPrefix(phrase, "schema "):
		name, values = "search_path", words[1:]
	default:
		i := slices.IndexFunc(words, func(w string) bool { return w == "to" || w == "=" })
		if i < 1 {
			return fault.New(fault.Syntax, "write SET name = value")
		}
		name, values = settingName(words[:i]), words[i+1:]
	}
	value := strings.Join(values, "")
	if value == "default" && name != "search_path" {
		value = c.settings.first[name]
	}
	if _, saved := c.settings.beforeLocal[name]; local && c.state == idle {
		return nil
	} else if _, known := defaults[name]; local && known && !saved {
		c.settings.beforeLocal[name] = c.settings.now[name]
	}
	return c.set(ctx, name, value)
}
