package bind

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

type sessionFunction func(e env, at syntax.Node, args []plan.Expr) plan.Expr

// sessionFunctions answer from the Session. With constant arguments they are
// constants, so a CASE on them leaves only the branch that applies.
var sessionFunctions = map[string]sessionFunction{}

var withoutParentheses = []string{"current_user", "session_user", "user", "current_date", "current_timestamp"}

func init() {
	fact := func(names string, t types.Type, value func(Session) any) {
		for name := range strings.FieldsSeq(names) {
			sessionFunctions[name] = func(e env, at syntax.Node, args []plan.Expr) plan.Expr {
				if len(args) > 0 {
					e.invalid(at, "%s takes no arguments", name)
				}
				if t.IsDatetime() {
					e.readClock(t.Kind == types.KindDate)
				}
				if strings.HasSuffix(name, "user") {
					return e.identity(literal(value(e.session), t))
				}
				return literal(value(e.session), t)
			}
		}
	}
	fact("current_user session_user user", types.String, func(s Session) any { return s.User })
	fact("current_catalog", types.String, func(s Session) any { return s.Catalog })
	fact("current_schema current_database", types.String, func(s Session) any { return s.Schema })
	fact("current_timezone", types.String, func(Session) any { return "UTC" })
	fact("current_timestamp now getdate", types.Timestamp, func(s Session) any { return s.Now })
	fact("localtimestamp", types.TimestampNTZ, func(s Session) any { return s.Now })
	fact("current_date curdate", types.Date, func(s Session) any { return types.Midnight(s.Now) })
	sessionFunctions["is_member"] = env.isMember
	sessionFunctions["is_account_group_member"] = env.isMember
	sessionFunctions["user_attribute"] = env.userAttribute
	sessionFunctions["current_recipient"] = env.currentRecipient
	sessionFunctions["unix_timestamp"] = func(e env, at syntax.Node, args []plan.Expr) plan.Expr {
		if len(args) == 0 {
			e.readClock(false)
			return literal(e.session.Now.Unix(), types.BigInt)
		}
		return e.apply(at, "to_unix_timestamp", args...)
	}
}

func (e env) readClock(dayOnly bool) {
	if e.session.ReadsClock != nil {
		e.session.ReadsClock(dayOnly)
	}
}

func (e env) foldedName(at syntax.Node, args []plan.Expr) plan.Expr {
	if len(args) != 1 || args[0].Type().IsNested() {
		e.invalid(at, "this function takes one name")
	}
	return e.identity(e.apply(at, "fold case", args[0]))
}

// identity keeps a value that depends on the caller from being folded, if the session asks for that.
func (e env) identity(value plan.Expr) plan.Expr {
	if e.session.Anyone {
		return functions.Opaque(value)
	}
	return value
}

func (e env) isMember(at syntax.Node, args []plan.Expr) plan.Expr {
	prefix, args := constantPrefix(args)
	name := e.foldedName(at, args)
	in := []plan.Expr{name}
	for _, group := range e.session.Groups {
		if rest, ok := strings.CutPrefix(group, strings.ToLower(prefix)); ok {
			in = append(in, literal(rest, types.String))
		}
	}
	if len(in) == 1 {
		return e.apply(at, "if", e.apply(at, "isnull", name), literal(nil, types.Boolean), literal(false, types.Boolean))
	}
	return e.apply(at, "in", in...)
}

// constantPrefix splits a single argument such as concat('team_', x) into its constant prefix and x, so that
// no group name is built for each row.
func constantPrefix(args []plan.Expr) (string, []plan.Expr) {
	if len(args) != 1 {
		return "", args
	}
	if c, ok := args[0].(*plan.Call); ok && c.Name == "concat" && len(c.Args) == 2 && c.Type().Kind == types.KindString {
		if prefix, ok := functions.ValueOf(c.Args[0]).(string); ok && utf8.ValidString(prefix) {
			return prefix, c.Args[1:]
		}
	}
	return "", args
}

func (e env) userAttribute(at syntax.Node, args []plan.Expr) plan.Expr {
	return e.lookUp(at, e.session.Attributes, args)
}

func (e env) currentRecipient(at syntax.Node, args []plan.Expr) plan.Expr {
	if len(args) == 0 {
		args = []plan.Expr{literal("", types.String)}
	}
	return e.lookUp(at, e.session.Recipient, args)
}

// lookUp finds one of the caller's values by a name in any case.
func (e env) lookUp(at syntax.Node, values map[string]string, name []plan.Expr) plan.Expr {
	entries := []types.Entry{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, types.Entry{Key: key, Value: values[key]})
	}
	return e.apply(at, "[]", literal(entries, types.MapOf(types.String, types.String)), e.foldedName(at, name))
}

var keyedFunctions = []string{"salted_hash", "tokenize", "detokenize"}

func (e env) keyed(x *syntax.Call, function string, args []plan.Expr) plan.Expr {
	version := 0
	if last := len(args) - 1; function == "salted_hash" && last >= 2 {
		if n, ok := functions.ValueOf(args[last]).(int64); ok {
			if version, args = int(n), args[:last]; n < 1 {
				e.invalid(x, "the versions of a secret count from 1")
			}
		}
	}
	if len(args) != 2 && (function != "salted_hash" || len(args) != 3) {
		e.invalid(x, "%s takes a value and the name of a secret or a vault", function)
	}
	texts := make([]string, 2)
	for i, arg := range args[1:] {
		var ok bool
		if texts[i], ok = functions.ValueOf(arg).(string); !ok {
			e.invalid(x, "%s takes constant strings after its first argument", function)
		}
	}
	object, err := syntax.ParseName(texts[0])
	if err != nil {
		e.invalid(x, "the second argument of %s must be a name such as 'shop.emails'", function)
	}
	keyed, err := e.names.Keyed(e.ctx, KeyedCall{Function: function, Object: object, IdentityType: texts[1],
		Version: version, Input: args[0].Type()})
	e.check(x, err)
	result := &plan.Keyed{
		Step:  plan.Step{Function: function, Object: keyed.ObjectID, IdentityType: texts[1], Version: version},
		Arg:   e.cast(x, args[0], types.String),
		Apply: keyed.Apply, Digest: keyed.Digest,
	}
	if keyed.Returns.Kind == types.KindNull {
		return result
	}
	return e.cast(x, result, keyed.Returns)
}
