package pgcatalog

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/govd/govd/internal/sql/types"
)

// baseType is a PostgreSQL type, with the govd type that it maps to.
type baseType struct {
	oid, arrayOID uint32
	name, spelled string
	size          int16
	category      string
	governedAs    types.Type
}

// baseTypes lists the supported types. Where several map to one govd type, results use the first.
var baseTypes = []baseType{
	{pgtype.TextOID, pgtype.TextArrayOID, "text", "text", -1, "S", types.String},
	{pgtype.BoolOID, pgtype.BoolArrayOID, "bool", "boolean", 1, "B", types.Boolean},
	{pgtype.Int2OID, pgtype.Int2ArrayOID, "int2", "smallint", 2, "N", types.SmallInt},
	{pgtype.Int4OID, pgtype.Int4ArrayOID, "int4", "integer", 4, "N", types.Int},
	{pgtype.Int8OID, pgtype.Int8ArrayOID, "int8", "bigint", 8, "N", types.BigInt},
	{pgtype.Float4OID, pgtype.Float4ArrayOID, "float4", "real", 4, "N", types.Float},
	{pgtype.Float8OID, pgtype.Float8ArrayOID, "float8", "double precision", 8, "N", types.Double},
	{pgtype.NumericOID, pgtype.NumericArrayOID, "numeric", "numeric", -1, "N", types.DecimalOf(38, 10)},
	{pgtype.ByteaOID, pgtype.ByteaArrayOID, "bytea", "bytea", -1, "U", types.Binary},
	{pgtype.DateOID, pgtype.DateArrayOID, "date", "date", 4, "D", types.Date},
	{pgtype.TimestampOID, pgtype.TimestampArrayOID, "timestamp", "timestamp without time zone", 8, "D", types.TimestampNTZ},
	{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, "timestamptz", "timestamp with time zone", 8, "D", types.Timestamp},
	{pgtype.IntervalOID, pgtype.IntervalArrayOID, "interval", "interval", 16, "T", types.DayTime},
	{pgtype.JSONOID, pgtype.JSONArrayOID, "json", "json", -1, "U", types.String},
	{pgtype.JSONBOID, pgtype.JSONBArrayOID, "jsonb", "jsonb", -1, "U", types.String},
	{pgtype.VarcharOID, pgtype.VarcharArrayOID, "varchar", "character varying", -1, "S", types.String},
	{pgtype.BPCharOID, pgtype.BPCharArrayOID, "bpchar", "character", -1, "S", types.String},
	{pgtype.NameOID, pgtype.NameArrayOID, "name", "name", 64, "S", types.String},
	{pgtype.UUIDOID, pgtype.UUIDArrayOID, "uuid", "uuid", 16, "U", types.String},
	{pgtype.OIDOID, pgtype.OIDArrayOID, "oid", "oid", 4, "N", types.BigInt},
}

// Type is how a column is described to a client.
type Type struct {
	OID      uint32
	Size     int16
	Modifier int32
}

// TypeOf returns the nearest PostgreSQL type. Types that PostgreSQL lacks, such as structs and maps, are sent as
// JSON.
func TypeOf(t types.Type) Type {
	kind := t.Kind
	switch {
	case kind == types.KindArray && !t.Elem.IsNested() && t.Elem.Kind != types.KindVariant:
		element := TypeOf(*t.Elem)
		return Type{baseTypes[slices.IndexFunc(baseTypes,
			func(b baseType) bool { return b.oid == element.OID })].arrayOID, -1, element.Modifier}
	case t.IsNested() || kind == types.KindVariant:
		return Type{pgtype.JSONOID, -1, -1}
	case kind == types.KindDecimal:
		return Type{pgtype.NumericOID, -1, int32(t.Precision<<16|t.Scale) + 4}
	case kind == types.KindNull:
		kind = types.KindString
	case kind == types.KindTinyInt:
		kind = types.KindSmallInt
	case kind == types.KindYearMonth:
		kind = types.KindDayTime
	}
	b := baseTypes[slices.IndexFunc(baseTypes, func(b baseType) bool { return b.governedAs.Kind == kind })]
	return Type{b.oid, b.size, -1}
}

// ParameterType returns the govd type for a parameter's OID, and whether that OID is supported.
func ParameterType(oid uint32) (types.Type, bool) {
	for _, b := range baseTypes {
		if b.oid == oid {
			return b.governedAs, true
		} else if b.arrayOID == oid {
			return types.ArrayOf(b.governedAs), true
		}
	}
	return types.String, oid == 0 || oid == pgtype.UnknownOID
}
