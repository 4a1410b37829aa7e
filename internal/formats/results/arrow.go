package results

import (
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/govd/govd/internal/sql/types"
)

// batchBytes is about how much of a result goes in one record batch.
const batchBytes = 1 << 20

// NewArrow writes Arrow's IPC stream.
func NewArrow(w io.Writer) Encoder { return &arrowEncoder{w: w} }

type arrowEncoder struct {
	w      io.Writer
	stream *ipc.Writer
	batch  *array.RecordBuilder
	held   int
}

var arrowTypes = map[types.Kind]arrow.DataType{
	types.KindNull: arrow.Null, types.KindBoolean: arrow.FixedWidthTypes.Boolean,
	types.KindTinyInt: arrow.PrimitiveTypes.Int8, types.KindSmallInt: arrow.PrimitiveTypes.Int16,
	types.KindInt: arrow.PrimitiveTypes.Int32, types.KindBigInt: arrow.PrimitiveTypes.Int64,
	types.KindFloat: arrow.PrimitiveTypes.Float32, types.KindDouble: arrow.PrimitiveTypes.Float64,
	types.KindString: arrow.BinaryTypes.String, types.KindVariant: arrow.BinaryTypes.String, types.KindBinary: arrow.BinaryTypes.Binary,
	types.KindDate: arrow.FixedWidthTypes.Date32, types.KindTimestamp: arrow.FixedWidthTypes.Timestamp_us,
	types.KindTimestampNTZ: &arrow.TimestampType{Unit: arrow.Microsecond},
	types.KindYearMonth:    arrow.FixedWidthTypes.MonthDayNanoInterval, types.KindDayTime: arrow.FixedWidthTypes.Duration_us,
}

func arrowType(t types.Type) arrow.DataType {
	switch t.Kind {
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.KindArray:
		return arrow.ListOf(arrowType(*t.Elem))
	case types.KindMap:
		return arrow.MapOf(arrowType(*t.Key), arrowType(*t.Elem))
	case types.KindStruct:
		return arrow.StructOf(arrowFields(t.Fields)...)
	}
	return arrowTypes[t.Kind]
}

func arrowFields(fields []types.Field) []arrow.Field {
	all := make([]arrow.Field, len(fields))
	for i, f := range fields {
		all[i] = arrow.Field{Name: f.Name, Type: arrowType(f.Type), Nullable: true}
	}
	return all
}

func (e *arrowEncoder) Columns(columns []types.Field) error {
	schema := arrow.NewSchema(arrowFields(columns), nil)
	e.stream, e.batch = ipc.NewWriter(e.w, ipc.WithSchema(schema)), array.NewRecordBuilder(memory.DefaultAllocator, schema)
	return nil
}

func (e *arrowEncoder) Row(values []any) error {
	for i, value := range values {
		e.add(e.batch.Field(i), value)
	}
	if e.held < batchBytes {
		return nil
	}
	return e.flush()
}

func (e *arrowEncoder) flush() error {
	if e.held == 0 {
		return nil
	}
	batch := e.batch.NewRecordBatch()
	defer batch.Release()
	e.held = 0
	return e.stream.Write(batch)
}

func (e *arrowEncoder) End(...string) error {
	if err := e.flush(); err != nil {
		return err
	}
	return e.stream.Close()
}

func (e *arrowEncoder) add(to array.Builder, v any) {
	if e.held += 8; v == nil {
		to.AppendNull()
		return
	}
	switch b := to.(type) {
	case *array.BooleanBuilder:
		b.Append(v.(bool))
	case *array.Int8Builder:
		b.Append(int8(v.(int64)))
	case *array.Int16Builder:
		b.Append(int16(v.(int64)))
	case *array.Int32Builder:
		b.Append(int32(v.(int64)))
	case *array.Int64Builder:
		b.Append(v.(int64))
	case *array.Float32Builder:
		b.Append(float32(v.(float64)))
	case *array.Float64Builder:
		b.Append(v.(float64))
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(v.(types.Decimal).Unscaled))
	case *array.StringBuilder:
		b.Append(v.(string))
		e.held += len(v.(string))
	case *array.BinaryBuilder:
		b.Append(v.([]byte))
		e.held += len(v.([]byte))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.(time.Time).Unix() / (24 * 60 * 60)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.(time.Time).UnixMicro()))
	case *array.MonthDayNanoIntervalBuilder:
		b.Append(arrow.MonthDayNanoInterval{Months: int32(v.(int64))})
	case *array.DurationBuilder:
		b.Append(arrow.Duration(v.(int64)))
	case *array.ListBuilder:
		b.Append(true)
		for _, item := range v.([]any) {
			e.add(b.ValueBuilder(), item)
		}
	case *array.MapBuilder:
		b.Append(true)
		for _, entry := range v.([]types.Entry) {
			e.add(b.KeyBuilder(), entry.Key)
			e.add(b.ItemBuilder(), entry.Value)
		}
	case *array.StructBuilder:
		b.Append(true)
		for i, field := range v.([]any) {
			e.add(b.FieldBuilder(i), field)
		}
	}
}
