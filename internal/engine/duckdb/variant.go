package duckdb

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// This file converts between a variant's encoding in Parquet and the tagged JSON that a query
// holds. DuckDB's own way is through plain JSON, which cannot tell a date from a string.

const (
	secondsPerDay = 24 * 60 * 60
	nanosLayout   = "2006-01-02 15:04:05.999999999"
	timeLayout    = "15:04:05.999999"
)

var (
	errDamagedVariant    = fault.New(fault.Corrupt, "a file holds a variant that is damaged")
	errUnstorableVariant = fault.New(fault.Data, "a variant cannot be stored: it is nested too deeply, or holds a value out of range")
)

// decodeVariant renders the variant that a struct of metadata and value encodes.
func (r *renderer) decodeVariant(encoded string) string {
	decode := func(args []any) (any, error) {
		names, err := variant.DecodeMetadata(args[0].([]byte))
		if err != nil {
			return nil, errDamagedVariant
		}
		decoded, err := variant.Decode(names, args[1].([]byte))
		if err != nil {
			return nil, errDamagedVariant
		}
		return fromEncoding(decoded).Variant(), nil
	}
	c := &callback{params: []types.Type{types.Binary, types.Binary}, result: types.Variant, row: decode}
	return r.conversion("decode a variant", c, "("+encoded+").metadata", "("+encoded+").value")
}

// encodeVariant renders the struct of metadata and value for a variant. A callback gives only
// one value, so they travel together, behind ten digits that say where the metadata ends.
func (r *renderer) encodeVariant(at string) string {
	const digits = 10
	encode := func(args []any) (any, error) {
		j, parsed := types.ParseVariant(args[0].(string))
		v, ok := toEncoding(j)
		if !parsed || !ok {
			return nil, errUnstorableVariant
		}
		var names variant.MetadataBuilder
		value := variant.Encode(&names, v)
		metadata := names.AppendTo(nil)
		return slices.Concat(fmt.Appendf(nil, "%0*d", digits, digits+len(metadata)), metadata, value), nil
	}
	joined := r.conversion("encode a variant", &callback{params: []types.Type{types.Variant}, result: types.Binary, row: encode}, at)
	end := fmt.Sprintf("CAST(decode(joined[1:%d]) AS BIGINT)", digits)
	return fmt.Sprintf(`list_transform([%s], lambda joined: struct_pack(metadata := joined[%d:%s], "value" := joined[%[3]s + 1:]))[1]`,
		joined, digits+1, end)
}

func fromEncoding(v variant.Value) (j types.JSON) {
	switch v.Basic() {
	case variant.BasicObject:
		j.Kind = types.KindStruct
		for _, f := range v.ObjectValue().Fields {
			j.Keys, j.Items = append(j.Keys, f.Name), append(j.Items, fromEncoding(f.Value))
		}
		return j
	case variant.BasicArray:
		j.Kind = types.KindArray
		for _, element := range v.ArrayValue().Elements {
			j.Items = append(j.Items, fromEncoding(element))
		}
		return j
	case variant.BasicShortString:
		return types.JSON{Kind: types.KindString, Text: v.Str()}
	}
	return scalarFromEncoding(v)
}

func scalarFromEncoding(v variant.Value) types.JSON {
	text := func(tag types.Tag, s string) types.JSON { return types.JSON{Kind: types.KindString, Text: s, Tag: tag} }
	switch v.Type() {
	case variant.PrimitiveNull:
		return types.JSON{Kind: types.KindNull}
	case variant.PrimitiveTrue, variant.PrimitiveFalse:
		return types.VariantScalar(v.BoolValue(), types.Boolean)
	case variant.PrimitiveString:
		return text(0, v.Str())
	case variant.PrimitiveBinary:
		return text(types.TagBinary, base64.StdEncoding.EncodeToString(v.Bytes()))
	case variant.PrimitiveUUID:
		return text(types.TagUUID, v.UUIDValue().String())
	case variant.PrimitiveFloat:
		return types.VariantScalar(v.FloatValue(), types.Float)
	case variant.PrimitiveDouble:
		return types.VariantScalar(v.FloatValue(), types.Double)
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		d := types.NewDecimal(v.Int(), int(v.Scale()))
		return types.VariantScalar(d, d.Type())
	case variant.PrimitiveDecimal16:
		digits := v.Decimal16Value()
		slices.Reverse(digits[:])
		d := types.Decimal{Unscaled: new(big.Int).SetBytes(digits[:]), Scale: int(v.Scale())}
		if digits[0] >= 0x80 {
			d.Unscaled.Sub(d.Unscaled, twoTo128)
		}
		return types.VariantScalar(d, d.Type())
	case variant.PrimitiveDate:
		return types.VariantScalar(time.Unix(v.Int()*secondsPerDay, 0).UTC(), types.Date)
	case variant.PrimitiveTimestamp:
		return types.VariantScalar(time.UnixMicro(v.Int()).UTC(), types.Timestamp)
	case variant.PrimitiveTimestampNTZ:
		return types.VariantScalar(time.UnixMicro(v.Int()).UTC(), types.TimestampNTZ)
	case variant.PrimitiveTimestampNanos:
		return text(types.TagTimestampNanos, time.Unix(0, v.Int()).UTC().Format(nanosLayout))
	case variant.PrimitiveTimestampNTZNanos:
		return text(types.TagTimestampNTZNanos, time.Unix(0, v.Int()).UTC().Format(nanosLayout))
	case variant.PrimitiveTime:
		return text(types.TagTime, time.UnixMicro(v.Int()).UTC().Format(timeLayout))
	}
	return types.VariantScalar(v.Int(), types.BigInt)
}

var twoTo128 = new(big.Int).Lsh(big.NewInt(1), 128)

func toEncoding(j types.JSON) (_ variant.Value, ok bool) {
	if j.Kind != types.KindArray && j.Kind != types.KindStruct {
		return scalarToEncoding(j)
	}
	items := make([]variant.Value, len(j.Items))
	for i, item := range j.Items {
		if items[i], ok = toEncoding(item); !ok {
			return variant.Null(), false
		}
	}
	if j.Kind == types.KindArray {
		return variant.MakeArray(items), true
	}
	fields := make([]variant.Field, len(items))
	for i, item := range items {
		fields[i] = variant.Field{Name: j.Keys[i], Value: item}
	}
	return variant.MakeObject(fields), true
}

func scalarToEncoding(j types.JSON) (variant.Value, bool) {
	switch j.Tag {
	case types.TagDecimal: // Scalar would drop the zeros at its end
		d, ok := types.ParseDecimal(j.Text)
		if !ok || d.Type().Precision > types.MaxPrecision {
			return variant.Null(), false
		}
		return decimalToEncoding(d), true
	case types.TagUUID:
		id, err := uuid.Parse(j.Text)
		return variant.UUID(id), err == nil
	case types.TagTime:
		at, err := time.Parse(nanosLayout, "1970-01-01 "+j.Text)
		return variant.Time(at.UnixMicro()), err == nil
	case types.TagTimestampNanos:
		at, err := time.Parse(nanosLayout, j.Text)
		return variant.TimestampNanos(at.UnixNano()), err == nil
	case types.TagTimestampNTZNanos:
		at, err := time.Parse(nanosLayout, j.Text)
		return variant.TimestampNTZNanos(at.UnixNano()), err == nil
	}
	value, t := j.Scalar()
	switch v := value.(type) {
	case bool:
		return variant.Bool(v), true
	case string:
		return variant.String(v), j.Tag == 0
	case []byte:
		return variant.Binary(v), true
	case int64:
		return integerToEncoding(v), true
	case types.Decimal:
		return decimalToEncoding(v), true
	case float64:
		if t.Kind == types.KindFloat {
			return variant.Float(float32(v)), true
		}
		return variant.Double(v), true
	case time.Time:
		switch t.Kind {
		case types.KindDate:
			return variant.Date(int32(v.Unix() / secondsPerDay)), true
		case types.KindTimestamp:
			return variant.Timestamp(v.UnixMicro()), true
		}
		return variant.TimestampNTZ(v.UnixMicro()), true
	}
	return variant.Null(), true
}

func integerToEncoding(n int64) variant.Value {
	switch {
	case n >= math.MinInt8 && n <= math.MaxInt8:
		return variant.Int8(int8(n))
	case n >= math.MinInt16 && n <= math.MaxInt16:
		return variant.Int16(int16(n))
	case n >= math.MinInt32 && n <= math.MaxInt32:
		return variant.Int32(int32(n))
	}
	return variant.Int64(n)
}

func decimalToEncoding(d types.Decimal) variant.Value {
	switch precision := d.Type().Precision; {
	case precision <= 9:
		return variant.Decimal4(int32(d.Unscaled.Int64()), byte(d.Scale))
	case precision <= 18:
		return variant.Decimal8(d.Unscaled.Int64(), byte(d.Scale))
	}
	digits := new(big.Int).Mod(d.Unscaled, twoTo128).FillBytes(make([]byte, 16))
	slices.Reverse(digits)
	return variant.Decimal16([16]byte(digits), byte(d.Scale))
}
