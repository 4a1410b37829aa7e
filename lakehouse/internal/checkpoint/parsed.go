package checkpoint

import (
	"encoding/json"
	"math/big"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/schema"
	"github.com/govd/govd/lakehouse/internal/stats"
)

// parsedStats gives JSON statistics to the adds that have them only as a struct.
func (r *reader) parsedStats() {
	lacks := func(a action.Action) bool { return a.Add != nil && a.Add.Stats == "" }
	root := child(r.root, "add", "stats_parsed")
	if root == nil || !slices.ContainsFunc(r.rows, lacks) {
		return
	}
	trees := map[int]map[string]any{}
	var descend func(c *parquet.Column)
	descend = func(c *parquet.Column) {
		for _, sub := range c.Columns() {
			descend(sub)
		}
		if !c.Leaf() || c.MaxRepetitionLevel() > 0 {
			return
		}
		r.each(c, func(row int, v parquet.Value) {
			if value := stats.FromParquet(c.Type(), v); value != nil && lacks(r.rows[row]) {
				trees[row] = stats.Put(trees[row], c.Path()[2:], value)
			}
		})
	}
	descend(root)
	for row, tree := range trees {
		if text, err := json.Marshal(tree); err == nil {
			r.rows[row].Add.Stats = string(text)
		}
	}
}

// leafFor returns the Parquet node for a Delta type that has minimum and maximum statistics, or nil for other
// types.
func leafFor(t schema.Type) parquet.Node {
	switch t.Name {
	case "string":
		return parquet.String()
	case "boolean":
		return parquet.Leaf(parquet.BooleanType)
	case "byte":
		return parquet.Int(8)
	case "short":
		return parquet.Int(16)
	case "integer":
		return parquet.Int(32)
	case "long":
		return parquet.Int(64)
	case "float":
		return parquet.Leaf(parquet.FloatType)
	case "double":
		return parquet.Leaf(parquet.DoubleType)
	case "date":
		return parquet.Date()
	case "timestamp", "timestamp_ntz":
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Name == "timestamp")
	case "decimal":
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(16))
	}
	return nil
}

// mirror returns a Parquet group with the same nesting as fields, using leaf for each leaf's type. It returns
// nil if the group would be empty.
func mirror(fields []schema.Field, leaf func(schema.Type) parquet.Node) parquet.Node {
	group := parquet.Group{}
	for _, f := range fields {
		node := leaf(f.Type)
		if f.Type.Name == "struct" {
			node = mirror(f.Type.Fields, leaf)
		}
		if node != nil {
			group[f.Physical] = parquet.Optional(node)
		}
	}
	if len(group) == 0 {
		return nil
	}
	return group
}

// typed converts a tree of statistics for a group made by mirror.
func typed(fields []schema.Field, tree map[string]any, as func(schema.Type) schema.Type) record {
	out := record{}
	for _, f := range fields {
		if sub, ok := tree[f.Physical].(map[string]any); ok && f.Type.Name == "struct" {
			out[f.Physical] = typed(f.Type.Fields, sub, as)
		} else if text, ok := stats.Text(tree[f.Physical]); ok && f.Type.Name != "struct" {
			out[f.Physical] = leafValue(as(f.Type), text)
		}
	}
	return out
}

func leafValue(t schema.Type, text string) any {
	switch v := stats.Value(t, text).(type) {
	case time.Time:
		if t.Name == "date" {
			return int32(v.Unix() / (24 * 60 * 60))
		}
		return v.UnixMicro()
	case *big.Rat:
		switch t.Name {
		case "float":
			f, _ := v.Float32()
			return f
		case "double":
			f, _ := v.Float64()
			return f
		case "long":
			return v.Num().Int64()
		case "decimal":
			unscaled := new(big.Int).Mul(v.Num(), stats.PowerOfTen(t.Scale))
			unscaled.Quo(unscaled, v.Denom()).Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), 128))
			return [16]byte(unscaled.FillBytes(make([]byte, 16)))
		}
		return int32(v.Num().Int64())
	default:
		return v
	}
}
