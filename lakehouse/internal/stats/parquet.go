package stats

import (
	"encoding/json"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	secondsPerDay    = 24 * 60 * 60
	julianDayAtEpoch = 2440588
)

// Put sets a value in a tree of statistics, making the tree if it is nil.
func Put(tree map[string]any, path []string, value any) map[string]any {
	if tree == nil {
		tree = map[string]any{}
	}
	if len(path) > 1 {
		sub, _ := tree[path[0]].(map[string]any)
		value = Put(sub, path[1:], value)
	}
	tree[path[0]] = value
	return tree
}

// FromParquet is v as JSON statistics spell it, or nil if they have no form for it.
func FromParquet(t parquet.Type, v parquet.Value) any {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	whole := v.Int64()
	if v.Kind() == parquet.Int32 {
		whole = int64(v.Int32())
	}
	switch l := logical.(type) {
	case *format.StringType:
		return string(v.ByteArray())
	case *format.DateType:
		return time.Unix(whole*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case *format.TimestampType:
		at := time.UnixMicro(whole)
		switch l.Unit.Value.(type) {
		case *format.MilliSeconds:
			at = time.UnixMilli(whole)
		case *format.NanoSeconds:
			at = time.Unix(0, whole)
		}
		if !l.IsAdjustedToUTC {
			return at.UTC().Format("2006-01-02T15:04:05.999999")
		}
		return at.UTC().Format(time.RFC3339Nano)
	case *format.DecimalType:
		unscaled := big.NewInt(whole)
		if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
			raw := v.ByteArray()
			if unscaled.SetBytes(raw); len(raw) > 0 && raw[0] >= 0x80 {
				unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
			}
		}
		scale := int(min(max(l.Scale, 0), 38))
		return json.Number(new(big.Rat).SetFrac(unscaled, PowerOfTen(scale)).FloatString(scale))
	}
	switch v.Kind() {
	case parquet.Boolean:
		return v.Boolean()
	case parquet.Int32, parquet.Int64:
		return whole
	case parquet.Int96:
		parts := v.Int96()
		return time.Unix((int64(parts[2])-julianDayAtEpoch)*secondsPerDay,
			int64(parts[1])<<32|int64(parts[0])).UTC().Format(time.RFC3339Nano)
	case parquet.Float:
		return finite(strconv.FormatFloat(float64(v.Float()), 'g', -1, 32))
	case parquet.Double:
		return finite(strconv.FormatFloat(v.Double(), 'g', -1, 64))
	}
	return nil
}

func finite(number string) any {
	if !json.Valid([]byte(number)) {
		return nil
	}
	return json.Number(number)
}

// PowerOfTen is 10 to the n.
func PowerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
