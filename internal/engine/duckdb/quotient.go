package duckdb

/*
#include <stdint.h>
#include <string.h>

uint64_t duckdb_data_chunk_get_size(void *);
void *duckdb_data_chunk_get_vector(void *, uint64_t);
void *duckdb_vector_get_data(void *);
uint64_t *duckdb_vector_get_validity(void *);
void duckdb_vector_ensure_validity_writable(void *);
void duckdb_scalar_function_set_error(void *, const char *);

void govdQuotient(void *info, void *input, void *output) {
	uint64_t rows = duckdb_data_chunk_get_size(input);
	const char *data[3];
	const uint64_t *valid[3];
	for (int n = 0; n < 3; n++) {
		void *vector = duckdb_data_chunk_get_vector(input, n);
		data[n] = duckdb_vector_get_data(vector);
		valid[n] = duckdb_vector_get_validity(vector);
	}
	duckdb_vector_ensure_validity_writable(output);
	uint64_t *mask = duckdb_vector_get_validity(output);
	char *results = duckdb_vector_get_data(output);
	for (uint64_t i = 0; i < rows; i++) {
		uint64_t bit = (uint64_t)1 << i % 64;
		unsigned __int128 size[3];
		int negative = 0, null = 0;
		for (int n = 0; n < 3; n++) {
			__int128 value;
			memcpy(&value, data[n] + i * sizeof value, sizeof value);
			size[n] = value < 0 ? -(unsigned __int128)value : value;
			negative ^= value < 0;
			null |= valid[n] && !(valid[n][i / 64] & bit);
		}
		if (null) {
			mask[i / 64] &= ~bit;
			continue;
		}
		if (size[1] == 0) {
			duckdb_scalar_function_set_error(info, "Division by zero");
			return;
		}
		unsigned __int128 scaled = size[0] * size[2], quotient = scaled / size[1], rest = scaled - quotient * size[1];
		quotient += rest >= size[1] - rest;
		quotient = negative ? -quotient : quotient;
		memcpy(results + i * sizeof quotient, &quotient, sizeof quotient);
	}
}
*/
import "C"

import duckdb "github.com/duckdb/duckdb-go-bindings"

// registerQuotient defines scaled_quotient(a, b, factor): the digits of a, times
// factor, over the digits of b, with halves rounded away from zero. Each argument
// must be a HUGEINT or a decimal of 38 digits, and so must the product. DuckDB's
// own division of such numbers goes a bit at a time.
func registerQuotient(conn duckdb.Connection) error {
	return register(conn, "scaled_quotient", duckdb.TypeHugeInt, C.govdQuotient, false)
}
