package types

// ElementBytes is about what an element of an array, map or struct takes in memory, besides its text.
const ElementBytes = 24

// Size is about how many bytes a value takes once no part of it is shared. It stops counting past limit.
func Size(v any, limit int) (n int) {
	switch v := v.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	case []any:
		for i := 0; i < len(v) && n <= limit; i++ {
			n += ElementBytes + Size(v[i], limit-n)
		}
	case []Entry:
		for i := 0; i < len(v) && n <= limit; i++ {
			n += 2*ElementBytes + Size(v[i].Key, limit-n) + Size(v[i].Value, limit-n)
		}
	}
	return n
}
