package pgwire

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/server/pgwire/pgcatalog"
	"github.com/govd/govd/internal/sql/types"
)

// defaults holds every setting. One that govd does not know is refused rather than ignored.
var defaults = map[string]string{
	"server_version": pgcatalog.ServerVersion, "server_version_num": "140000", "server_encoding": "UTF8", "client_encoding": "UTF8",
	"datestyle": "ISO, MDY", "intervalstyle": "postgres", "timezone": "UTC", "integer_datetimes": "on", "standard_conforming_strings": "on",
	"bytea_output": "hex", "is_superuser": "off", "session_authorization": "", "max_identifier_length": "63", "max_index_keys": "32",
	"transaction_isolation": "read committed", "default_transaction_isolation": "read committed", "transaction_read_only": "off",
	"default_transaction_read_only": "off", "application_name": "", "extra_float_digits": "1", "client_min_messages": "notice",
	"search_path": "", "statement_timeout": "0", "govd.purpose": "",
}

// reported are the settings that are sent to the client when a connection starts.
var reported = []string{"server_version", "server_encoding", "client_encoding", "DateStyle", "IntervalStyle", "TimeZone",
	"integer_datetimes", "standard_conforming_strings", "is_superuser", "session_authorization", "application_name"}

// settings are a connection's, by lower-case name.
type settings struct {
	// now has the current values, first those that RESET restores, and beforeLocal those that the end of a
	// transaction restores after SET LOCAL.
	now, first, beforeLocal map[string]string
}

func newSettings(user string) settings {
	now := maps.Clone(defaults)
	now["session_authorization"] = noZero(user)
	return settings{now: now, beforeLocal: map[string]string{}}
}

func settingName(words []string) string {
	name := strings.ToLower(strings.Join(words, ""))
	if name == "transactionisolationlevel" {
		return "transaction_isolation"
	}
	return name
}

// duration reads a time whose default unit is the millisecond.
func duration(text string) (time.Duration, error) {
	if text = strings.Replace(strings.ReplaceAll(text, " ", ""), "min", "m", 1); strings.Trim(text, "0123456789") == "" {
		text += "ms"
	}
	return time.ParseDuration(text)
}

func (s settings) timeout() time.Duration {
	d, _ := duration(s.now["statement_timeout"]) // it was checked when it was set
	return d
}

func (c *conn) set(ctx context.Context, name, value string) error {
	now, known := c.settings.now[name]
	switch lower := strings.ToLower(value); name {
	case "search_path":
		return c.setSearchPath(ctx, value)
	case "govd.purpose":
		c.caller.Purpose = value
	case "statement_timeout":
		if _, err := duration(value); err != nil {
			return refusal("22023", fault.Invalid, "statement_timeout is in milliseconds, or like '30s'")
		}
	case "default_transaction_read_only":
		value = map[bool]string{true: "off", false: "on"}[slices.Contains([]string{"off", "false", "no", "0"}, lower)]
	case "application_name":
		value = noZero(strings.ToValidUTF8(value, ""))
		c.caller.UserAgent = value
	case "extra_float_digits", "client_min_messages":
	default:
		if !known {
			return refusal("42704", fault.NotFound, "govd has no setting %s", personal.Of(name))
		}
		same := strings.EqualFold(value, now) || name == "datestyle" && strings.HasPrefix(lower, "iso") ||
			name == "client_encoding" && slices.Contains([]string{"utf-8", "unicode", "sql_ascii"}, lower) ||
			name == "timezone" && slices.Contains([]string{"etc/utc", "gmt", "+00:00"}, lower)
		if !same {
			return refusal("55P02", fault.Unsupported, "%s is always %s", name, personal.Of(now))
		}
		return nil
	}
	if c.settings.now[name] = value; name == "application_name" && c.settings.first != nil {
		c.send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	return nil
}

// setSearchPath selects the first schema in a search path. It skips the names that clients send by default, such as
// "$user", and also "public" if there is no such schema.
func (c *conn) setSearchPath(ctx context.Context, path string) error {
	for name := range strings.SplitSeq(path, ",") {
		name = strings.Trim(name, ` "`)
		if slices.Contains([]string{"", "$user", "pg_catalog", "default"}, name) {
			continue
		}
		err := c.use(ctx, "SCHEMA "+types.QuoteName(name))
		if err == nil {
			c.noteSchema(true)
		}
		if name != "public" || !fault.Is(err, fault.NotFound) {
			return err
		}
	}
	c.session.Schema = ""
	c.noteSchema(false)
	return nil
}

func (c *conn) noteSchema(chosen bool) {
	if c.chosenSchema, c.settings.now["search_path"] = chosen, ""; chosen {
		c.settings.now["search_path"] = c.session.Schema
	}
}

func (c *conn) reset(ctx context.Context, name string) error {
	if name != "all" {
		return c.set(ctx, name, c.settings.first[name])
	}
	return c.restore(ctx, c.settings.first)
}

func (c *conn) endLocalSettings(ctx context.Context) error {
	defer clear(c.settings.beforeLocal)
	return c.restore(ctx, c.settings.beforeLocal)
}

func (c *conn) restore(ctx context.Context, earlier map[string]string) error {
	for name, value := range earlier {
		if c.settings.now[name] == value {
			continue
		}
		if err := c.set(ctx, name, value); err != nil {
			return err
		}
	}
	return nil
}

// takeSettings applies those of a startup message, and of its "options" in the form -c name=value.
func (c *conn) takeSettings(ctx context.Context, parameters map[string]string) error {
	for option := range strings.FieldsSeq(strings.ReplaceAll(parameters["options"], `\ `, "\x00")) {
		if name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(option, "-c"), "--"), "="); ok {
			parameters[name] = strings.ReplaceAll(value, "\x00", " ")
		}
	}
	for name, value := range parameters {
		// Drivers send their machine's zone and encoding unasked, and follow what the server then reports.
		if name = strings.ToLower(name); slices.Contains([]string{"user", "database", "options",
			"timezone", "client_encoding"}, name) || strings.HasPrefix(name, "_pq_.") {
			continue
		}
		if err := c.set(ctx, name, value); err != nil {
			return err
		}
	}
	c.settings.first = maps.Clone(c.settings.now)
	return nil
}
