package values

import (
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// A value has one text whatever type stores it, so that keys compare across
// tables and widened columns: 7, 7.0 and DECIMAL 7.00 are all "7".

const (
	timeLayout      = "2006-01-02 15:04:05.999999"
	unixJulianDay   = 2440588
	secondsInOneDay = 24 * 60 * 60
)

func isText(e *format.SchemaElement) bool {
	_, decimal := scale(e)
	return e.Type.Valid && (e.Type.V == format.ByteArray || e.Type.V == format.FixedLenByteArray) && !decimal
}

func scale(e *format.SchemaElement) (int, bool) {
	if d, ok := e.LogicalType.Value.(*format.DecimalType); ok {
		return int(d.Scale), true
	}
	return int(e.Scale.V), is(e, deprecated.Decimal)
}

func is(e *format.SchemaElement, t deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == t
}

// texts gives the text of the i-th of a page's values, good until the next call.
func texts(l *Leaf, data encoding.Values) func(i int) []byte {
	e := l.element
	var buffer []byte
	spell := func(put func(out []byte, i int) []byte) func(int) []byte {
		return func(i int) []byte { buffer = put(buffer[:0], i); return buffer }
	}
	var raw func(int) []byte
	switch data.Kind() {
	case encoding.Boolean:
		bits := data.Boolean()
		return spell(func(out []byte, i int) []byte { return strconv.AppendBool(out, bits[i/8]>>(i%8)&1 == 1) })
	case encoding.Int32:
		values, put := data.Int32(), integers(e, l.calendar)
		return spell(func(out []byte, i int) []byte { return put(out, int64(values[i])) })
	case encoding.Int64:
		values, put := data.Int64(), integers(e, l.calendar)
		return spell(func(out []byte, i int) []byte { return put(out, values[i]) })
	case encoding.Int96:
		values := data.Int96()
		return spell(func(out []byte, i int) []byte {
			v := values[i]
			at := time.Unix((int64(v[2])-unixJulianDay)*secondsInOneDay, int64(v[1])<<32|int64(v[0])).UTC()
			if l.calendar.LegacyInt96 {
				at = fromLegacy(l.calendar, at)
			}
			return at.AppendFormat(out, timeLayout)
		})
	case encoding.Float:
		values := data.Float()
		return spell(func(out []byte, i int) []byte { return strconv.AppendFloat(out, float64(values[i]), 'f', -1, 32) })
	case encoding.Double:
		values := data.Double()
		return spell(func(out []byte, i int) []byte { return strconv.AppendFloat(out, values[i], 'f', -1, 64) })
	case encoding.FixedLenByteArray:
		bytes, size := data.FixedLenByteArray()
		raw = func(i int) []byte { return bytes[i*size : (i+1)*size] }
	default:
		bytes, offsets := data.ByteArray()
		raw = func(i int) []byte { return bytes[offsets[i]:offsets[i+1]] }
	}
	if places, decimal := scale(e); decimal {
		return spell(func(out []byte, i int) []byte { return append(out, decimalText(twosComplement(raw(i)), places)...) })
	}
	if _, ok := e.LogicalType.Value.(*format.UUIDType); ok {
		return spell(func(out []byte, i int) []byte { return append(out, uuid.UUID(raw(i)).String()...) })
	}
	return raw
}

// fromLegacy takes an unknown time zone as UTC: a query refuses such a value, but it must not stop an erasure.
func fromLegacy(calendar fileschema.Calendar, stored time.Time) time.Time {
	if at, err := calendar.Timestamp(stored); err == nil {
		return at
	}
	return fileschema.FromJulian(stored)
}

func integers(e *format.SchemaElement, calendar fileschema.Calendar) func([]byte, int64) []byte {
	if places, decimal := scale(e); decimal && places != 0 {
		return func(out []byte, n int64) []byte { return append(out, decimalText(big.NewInt(n), places)...) }
	}
	var toTime func(int64) time.Time
	stamp, _ := e.LogicalType.Value.(*format.TimestampType)
	_, date := e.LogicalType.Value.(*format.DateType)
	switch {
	case date || is(e, deprecated.Date):
		return func(out []byte, n int64) []byte {
			day := time.Unix(n*secondsInOneDay, 0).UTC()
			if calendar.Legacy {
				day = fileschema.FromJulian(day)
			}
			return day.AppendFormat(out, time.DateOnly)
		}
	case stamp != nil:
		unit := stamp.Unit.Value.Duration()
		toTime = func(n int64) time.Time {
			return time.Unix(n/int64(time.Second/unit), n%int64(time.Second/unit)*int64(unit))
		}
	case is(e, deprecated.TimestampMillis):
		toTime = time.UnixMilli
	case is(e, deprecated.TimestampMicros):
		toTime = time.UnixMicro
	default:
		return func(out []byte, n int64) []byte { return strconv.AppendInt(out, n, 10) }
	}
	if calendar.Legacy && (stamp == nil || stamp.IsAdjustedToUTC) {
		return func(out []byte, n int64) []byte {
			return fromLegacy(calendar, toTime(n).UTC()).AppendFormat(out, timeLayout)
		}
	}
	return func(out []byte, n int64) []byte { return toTime(n).UTC().AppendFormat(out, timeLayout) }
}

func twosComplement(bigEndian []byte) *big.Int {
	if len(bigEndian) == 8 {
		return big.NewInt(int64(binary.BigEndian.Uint64(bigEndian)))
	}
	n := new(big.Int).SetBytes(bigEndian)
	if len(bigEndian) > 0 && bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	return n
}

func decimalText(unscaled *big.Int, places int) string {
	text := types.Decimal{Unscaled: unscaled, Scale: places}.String()
	if places > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// FromLog gives a partition value or a statistic the text that it has in a file.
func FromLog(t lakehouse.Type, text string) string {
	switch t.Name {
	case "decimal", "float", "double":
		if d, ok := types.ParseDecimal(text); ok {
			return decimalText(d.Unscaled, d.Scale)
		}
	case "timestamp", "timestamp_ntz":
		if at, ok := types.ParseTimestamp(text, t.Name == "timestamp"); ok {
			return at.Format(timeLayout)
		}
	}
	return text
}
