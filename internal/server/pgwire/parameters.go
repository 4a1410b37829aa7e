package pgwire

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/pgwire/dialect"
	"github.com/govd/govd/internal/server/pgwire/pgcatalog"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
)

// parameterOIDs completes the types that a client has declared.
func parameterOIDs(declared []uint32, hints []dialect.Hint) ([]uint32, error) {
	oids := make([]uint32, max(len(declared), len(hints)))
	copy(oids, declared)
	for i, oid := range oids {
		if _, known := pgcatalog.ParameterType(oid); !known {
			return nil, fault.New(fault.Unsupported, "govd has no type for the parameter $%d, whose type has the OID %d", i+1, oid)
		}
		if oid == 0 && i < len(hints) {
			oids[i] = map[dialect.Hint]uint32{dialect.Count: pgtype.Int8OID, dialect.Bytes: pgtype.ByteaOID}[hints[i]]
		}
	}
	return oids, nil
}

// sentAs is the type in which a parameter's value comes.
func sentAs(oid uint32, hint dialect.Hint) (uint32, types.Type) {
	if oid == 0 && hint == dialect.List {
		oid = pgtype.TextArrayOID
	}
	t, _ := pgcatalog.ParameterType(oid)
	return oid, t
}

// placeholder is the value of a parameter while its statement is described.
func placeholder(oid uint32, hint dialect.Hint) bind.Constant {
	if hint == dialect.Count {
		return bind.Constant{Value: int64(0), Type: types.Int}
	}
	_, t := sentAs(oid, hint)
	return bind.Constant{Type: t}
}

func (c *conn) decode(raw []byte, oid uint32, format int16, hint dialect.Hint) (bind.Constant, error) {
	oid, t := sentAs(oid, hint)
	value, err := c.decodeValue(raw, oid, format, t)
	if d, ok := value.(types.Decimal); ok && d.Type().Precision <= types.MaxPrecision {
		t = d.Type()
	} else if ok {
		err = errValue
	}
	return bind.Constant{Value: value, Type: t}, err
}

var errValue = fault.New(fault.Data, "it is not a value of its type that govd can hold")

func (c *conn) decodeValue(raw []byte, oid uint32, format int16, t types.Type) (any, error) {
	codec, known := c.codecs.TypeForOID(oid)
	switch {
	case raw == nil:
		return nil, nil
	case t.Kind == types.KindString && (format == pgproto3.TextFormat || oid != pgtype.UUIDOID):
		if oid == pgtype.JSONBOID && format == pgproto3.BinaryFormat {
			return fromPG(strings.TrimPrefix(string(raw), "\x01"), t)
		}
		return fromPG(string(raw), t)
	case format == pgproto3.TextFormat && (t.IsDatetime() || t.Kind == types.KindBoolean):
		return types.Cast(string(raw), types.String, t)
	case !known:
		return nil, errValue
	}
	v, err := codec.Codec.DecodeValue(c.codecs, oid, format, raw)
	if err != nil {
		return nil, errValue
	}
	return fromPG(v, t)
}

// fromPG converts a value decoded by pgtype into govd's representation.
func fromPG(v any, t types.Type) (any, error) {
	switch v := v.(type) {
	case nil, bool, int64, float64, []byte:
		return v, nil
	case string:
		if utf8.ValidString(v) {
			return v, nil
		}
	case int16:
		return int64(v), nil
	case int32:
		return int64(v), nil
	case uint32:
		return int64(v), nil
	case float32:
		return float64(v), nil
	case [16]byte:
		return pgtype.UUID{Bytes: v, Valid: true}.String(), nil
	case time.Time:
		return v.UTC(), nil
	case pgtype.Interval:
		if v.Months == 0 {
			return int64(v.Days)*microsPerDay + v.Microseconds, nil
		}
	case pgtype.Numeric:
		if v.Int != nil && v.Exp <= types.MaxPrecision && v.Exp >= -types.MaxPrecision {
			return types.Decimal{Unscaled: v.Int, Scale: int(-v.Exp)}.Round(max(0, int(-v.Exp)), types.HalfUp), nil
		}
	case []any:
		return listFromPG(v, t)
	}
	return nil, errValue
}

func listFromPG(items []any, t types.Type) (_ any, err error) {
	if t.Kind != types.KindArray {
		return nil, errValue
	}
	for i := range items {
		if items[i], err = fromPG(items[i], *t.Elem); err != nil {
			return nil, err
		}
		if d, ok := items[i].(types.Decimal); ok {
			if items[i], err = types.Cast(d, d.Type(), *t.Elem); err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}
