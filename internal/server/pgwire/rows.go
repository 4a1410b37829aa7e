package pgwire

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/pgwire/pgcatalog"
	"github.com/govd/govd/internal/sql/types"
)

func oidOf(t types.Type) uint32 { return pgcatalog.TypeOf(t).OID }

func description(columns []types.Field, formats []int16) pgproto3.BackendMessage {
	if len(columns) == 0 {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		t := pgcatalog.TypeOf(c.Type)
		fields[i] = pgproto3.FieldDescription{Name: []byte(noZero(c.Name)), DataTypeOID: t.OID,
			DataTypeSize: t.Size, TypeModifier: t.Modifier, Format: formatAt(formats, i)}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

// rowWriter sends a portal's result.
type rowWriter struct {
	*conn
	portal  *portal
	columns []types.Field
	oids    []uint32
	// noRows is set if the client expects no rows, so none are sent.
	noRows bool
	// count is the number of rows sent or, for a write, changed.
	count int64
}

func (w *rowWriter) Columns(columns []types.Field) error {
	p := w.portal
	w.columns = columns
	for _, c := range columns {
		w.oids = append(w.oids, oidOf(c.Type))
	}
	switch {
	case p.class == changeRows, p.class == change && !p.owesDescription:
		w.noRows = true
	case len(p.formats) > 1 && len(p.formats) != len(columns):
		return fault.New(fault.Unsupported, "cached plan must not change result type")
	case p.owesDescription:
		w.send(description(columns, p.formats))
		p.owesDescription, p.described = false, columns
	case p.described != nil:
		return p.checkDescribed(columns)
	}
	return nil
}

func (w *rowWriter) Row(values []any) (err error) {
	if w.noRows {
		w.tally(values)
		return nil
	}
	out := append(w.out, 'D', 0, 0, 0, 0)
	out = binary.BigEndian.AppendUint16(out, uint16(len(values)))
	for i, v := range values {
		if out = append(out, 0xff, 0xff, 0xff, 0xff); v == nil {
			continue
		}
		start := len(out)
		switch t := w.columns[i].Type; {
		case w.oids[i] == pgtype.JSONOID:
			out = types.AppendJSON(out, v, t)
		case formatAt(w.portal.formats, i) == pgproto3.TextFormat || w.oids[i] == pgtype.TextOID:
			out = appendText(out, v, t)
		default:
			if out, err = w.codecs.Encode(w.oids[i], pgproto3.BinaryFormat, encodable(v, t), out); err != nil {
				return err
			}
		}
		binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	}
	binary.BigEndian.PutUint32(out[len(w.out)+1:], uint32(len(out)-len(w.out)-1))
	if w.out, w.count = out, w.count+1; len(out) >= flushBytes {
		w.flush()
	}
	if w.broken {
		return fault.New(fault.Cancelled, "the client stopped reading the result")
	}
	return nil
}

// tally takes the count of affected rows from a write's result, and warns the client of suppressed rows.
func (w *rowWriter) tally(values []any) {
	for i, c := range w.columns {
		switch n, _ := values[i].(int64); c.Name {
		case "num_affected_rows":
			w.count = n
		case "num_suppressed_rows":
			w.send(&pgproto3.NoticeResponse{Severity: "WARNING", SeverityUnlocalized: "WARNING", Code: "01000",
				Message: fmt.Sprintf("%d rows about erased people were not written", n)})
		}
	}
}

// encodable is a value as pgtype takes it.
func encodable(v any, t types.Type) any {
	switch v := v.(type) {
	case types.Decimal:
		return pgtype.Numeric{Int: v.Unscaled, Exp: int32(-v.Scale), Valid: true}
	case int64:
		switch t.Kind {
		case types.KindYearMonth:
			return pgtype.Interval{Months: int32(v), Valid: true}
		case types.KindDayTime:
			return pgtype.Interval{Days: int32(v / microsPerDay), Microseconds: v % microsPerDay, Valid: true}
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = encodable(item, *t.Elem)
		}
		return items
	}
	return v
}

const microsPerDay = 24 * 60 * 60 * 1_000_000

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendText spells a value as PostgreSQL does in the ISO date style.
func appendText(out []byte, v any, t types.Type) []byte {
	switch v := v.(type) {
	case bool:
		return append(out, strconv.FormatBool(v)[0])
	case int64:
		if t.IsInterval() {
			return appendInterval(out, encodable(v, t).(pgtype.Interval))
		}
		return strconv.AppendInt(out, v, 10)
	case float64:
		if math.IsInf(v, 0) {
			break
		}
		form, bits := byte('e'), map[bool]int{true: 32, false: 64}[t.Kind == types.KindFloat]
		if size := math.Abs(v); size == 0 || size >= 1e-4 && size < 1e15 {
			form = 'f'
		}
		return strconv.AppendFloat(out, v, form, -1, bits)
	case []byte:
		return hex.AppendEncode(append(out, `\x`...), v)
	case time.Time:
		switch t.Kind {
		case types.KindDate:
			return v.AppendFormat(out, time.DateOnly)
		case types.KindTimestamp:
			return v.AppendFormat(out, "2006-01-02 15:04:05.999999-07")
		}
		return v.AppendFormat(out, "2006-01-02 15:04:05.999999")
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			if items[i] = "NULL"; item != nil {
				items[i] = string(appendText(nil, item, *t.Elem))
				if s := items[i]; s == "" || strings.EqualFold(s, "null") || strings.ContainsAny(s, "{},\"\\ \t\r\n\v\f") {
					items[i] = `"` + arrayEscapes.Replace(s) + `"`
				}
			}
		}
		return append(out, "{"+strings.Join(items, ",")+"}"...)
	}
	return append(out, types.Text(v, t)...)
}

func appendInterval(out []byte, v pgtype.Interval) []byte {
	if v.Months != 0 {
		return fmt.Appendf(out, "%d years %d mons", v.Months/12, v.Months%12)
	}
	if v.Days != 0 {
		out = fmt.Appendf(out, "%d days ", v.Days)
	}
	if v.Microseconds < 0 {
		out, v.Microseconds = append(out, '-'), -v.Microseconds
	}
	return time.UnixMicro(v.Microseconds).UTC().AppendFormat(out, "15:04:05.999999")
}
