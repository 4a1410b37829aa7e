package functions

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/big"
	"math/bits"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Hashes without a key. Anyone can confirm a guessed input by hashing it, so the results count as derived,
// not anonymized.
func init() {
	for _, input := range []string{"text", "binary"} {
		add(
			Function{Names: "md5", Sig: input + " -> string", DuckDB: "md5($1)"},
			Function{Names: "sha1, sha", Sig: input + " -> string", DuckDB: "sha1($1)"},
			Function{Names: "sha2", Sig: input + ", int -> string", Build: sha2},
		)
	}
	add(
		Function{Names: "crc32", Sig: "binary -> bigint", Go: func(a Values) any { return int64(crc32.ChecksumIEEE(a.bytes(0))) }},
		Function{Names: "hash", Sig: "any, any... -> int", SeesNulls: true, Build: hashing(murmur)},
		Function{Names: "xxhash64", Sig: "any, any... -> bigint", SeesNulls: true, Build: hashing(func(b []byte, seed int64) int64 {
			digest := xxhash.NewWithSeed(uint64(seed))
			_, _ = digest.Write(b) // never fails
			return int64(digest.Sum64())
		})},
	)
}

func sha2(c *plan.Call) plan.Expr {
	if size := ValueOf(c.Args[1]); size == int64(256) || size == int64(0) {
		return inDuckDB(c, c.Of, "sha256($1)")
	}
	c.Args[0] = cast(c.Args[0], types.Binary)
	return implement(c, func(a Values) any {
		switch a.int(1) {
		case 224:
			return fmt.Sprintf("%x", sha256.Sum224(a.bytes(0)))
		case 0, 256:
			return fmt.Sprintf("%x", sha256.Sum256(a.bytes(0)))
		case 384:
			return fmt.Sprintf("%x", sha512.Sum384(a.bytes(0)))
		case 512:
			return fmt.Sprintf("%x", sha512.Sum512(a.bytes(0)))
		}
		return nil
	})
}

type mixer func(b []byte, seed int64) int64

// hashing seeds the hash of each value with that of the one before, from 42.
func hashing(mix mixer) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		row := types.StructOf(mapped(c.Args, func(arg plan.Expr) types.Field { return types.Field{Type: arg.Type()} })...)
		if row.Contains(types.KindMap) || row.Contains(types.KindVariant) {
			invalid("[DATATYPE_MISMATCH] %s cannot take maps or variants", c.Name)
		}
		return implement(c, func(a Values) any { return mix.value([]any(a), row, 42) })
	}
}

func (mix mixer) value(v any, t types.Type, seed int64) int64 {
	number := func(n int64, wide bool) int64 {
		b := binary.LittleEndian.AppendUint64(nil, uint64(n))
		if !wide {
			b = b[:4]
		}
		return mix(b, seed)
	}
	switch v := v.(type) {
	case bool:
		return number(convert(v, t, types.Int).(int64), false)
	case int64:
		return number(v, t.Kind == types.KindBigInt || t.Kind == types.KindDayTime)
	case float64:
		if v == 0 {
			v = 0 // not -0
		} else if math.IsNaN(v) {
			v = math.Float64frombits(0x7ff8 << 48)
		}
		if t.Kind == types.KindFloat {
			return number(int64(math.Float32bits(float32(v))), false)
		}
		return number(int64(math.Float64bits(v)), true)
	case time.Time:
		if t.Kind == types.KindDate {
			return number(v.Unix()/secondsPerDay, false)
		}
		return number(v.UnixMicro(), true)
	case types.Decimal:
		if t.Precision <= 18 {
			return number(v.Unscaled.Int64(), true)
		}
		return mix(twosComplement(v.Unscaled), seed)
	case string:
		return mix([]byte(v), seed)
	case []byte:
		return mix(v, seed)
	case []any:
		for i, item := range v {
			seed = mix.value(item, t.Child(i), seed)
		}
	}
	return seed
}

func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	b := twosComplement(new(big.Int).Not(n))
	for i := range b {
		b[i] = ^b[i]
	}
	return b
}

// murmur is Spark's variant of Murmur3, which no library has: it mixes each
// trailing byte, with its sign, as a block of its own.
func murmur(b []byte, seed int64) int64 {
	h, length := uint32(seed), uint32(len(b))
	for len(b) > 0 {
		k, n := uint32(int8(b[0])), 1
		if len(b) >= 4 {
			k, n = binary.LittleEndian.Uint32(b), 4
		}
		h, b = bits.RotateLeft32(h^bits.RotateLeft32(k*0xcc9e2d51, 15)*0x1b873593, 13)*5+0xe6546b64, b[n:]
	}
	h ^= length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int64(int32(h ^ h>>16))
}
