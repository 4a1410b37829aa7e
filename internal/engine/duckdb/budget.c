// Counts what DuckDB allocates outside its own memory limit, and refuses what
// goes past the budget. budget.go says why.
//
// That memory comes from two places: DuckDB's allocators, which have the
// vectors and their strings, and C++'s operator new, which has plans and
// constants. An allocator holds pointers to its functions, and operator new is made
// to be replaced. Both report a refusal by an exception, which fails one statement.

#include "budget.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef __APPLE__
#include <malloc/malloc.h>
#define block_size malloc_size
#define IDX_T "y"
#define CXX_NAME(mangled) __asm__("_" mangled)
#else
#include <malloc.h>
#define block_size malloc_usable_size
#define IDX_T "m"
#define CXX_NAME(mangled) __asm__(mangled)
#endif

enum {
	// A thread reports its allocations once they add up to this much.
	REPORT_BYTES = 256 << 10,
	// Smaller blocks may go a quarter past the budget. So the statement that is
	// refused is the one with the large values, and ordinary ones go on beside it.
	LARGE_BLOCK = 4 << 20,
	// C++ objects smaller than this may go half past it. They are also made where an
	// exception would end the process, as in destructors, so values are refused first.
	SMALL_OBJECT = 4 << 10,
};

// Functions of DuckDB's C++ interface, by their linker names.
void *default_allocator(void) CXX_NAME("_ZN6duckdb9Allocator16DefaultAllocatorEv");
void *allocator_of(void *instance) CXX_NAME("_ZN6duckdb9Allocator3GetERNS_16DatabaseInstanceE");
void *buffers_of(void *instance) CXX_NAME("_ZN6duckdb13BufferManager16GetBufferManagerERNS_16DatabaseInstanceE");
uint64_t bytes_in(void *buffers) CXX_NAME("_ZNK6duckdb21StandardBufferManager13GetUsedMemoryEv");
void flush_allocators(void) CXX_NAME("_ZN6duckdb9Allocator8FlushAllEv");
void *default_allocate(void *, uint64_t) CXX_NAME("_ZN6duckdb9Allocator15DefaultAllocateEPNS_20PrivateAllocatorDataE" IDX_T);
void default_free(void *, void *, uint64_t) CXX_NAME("_ZN6duckdb9Allocator11DefaultFreeEPNS_20PrivateAllocatorDataEPh" IDX_T);
void *default_reallocate(void *, void *, uint64_t, uint64_t)
	CXX_NAME("_ZN6duckdb9Allocator17DefaultReallocateEPNS_20PrivateAllocatorDataEPh" IDX_T IDX_T);

// An open database, and what it adds to the budget.
struct govd_share {
	void *buffers;
	int64_t bytes;
	govd_share *next;
};

static pthread_mutex_t shares_lock = PTHREAD_MUTEX_INITIALIZER;
static govd_share *shares;

// used includes the databases' buffers, which come from the same allocators.
static _Atomic int64_t budget, used;
static _Thread_local int64_t unreported;
static _Thread_local int exemptions;

// Leaves out of a total what DuckDB's own limit covers.
static int64_t without_buffers(int64_t total) {
	pthread_mutex_lock(&shares_lock);
	for (govd_share *share = shares; share != NULL; share = share->next) {
		total -= bytes_in(share->buffers);
	}
	pthread_mutex_unlock(&shares_lock);
	return total;
}

static bool fits(int64_t total, int64_t limit) { return total <= limit || without_buffers(total) <= limit; }

static void give_back(int64_t bytes) {
	if ((unreported -= bytes) < -REPORT_BYTES) {
		used += unreported;
		unreported = 0;
	}
}

// How many quarters of the budget may be in use with a new block.
static int quarters_for_block(int64_t bytes) { return bytes >= LARGE_BLOCK ? 4 : 5; }
static int quarters_for_object(int64_t bytes) { return bytes < SMALL_OBJECT ? 6 : quarters_for_block(bytes); }

static bool take(int64_t bytes, int quarters) {
	if ((unreported += bytes) < REPORT_BYTES) {
		return true;
	}
	int64_t total = (used += unreported), limit = budget;
	unreported = 0;
	if (limit == 0 || exemptions > 0 || fits(total, limit / 4 * quarters)) {
		return true;
	}
	used -= bytes;
	return false;
}

bool govd_budget_reserve(int64_t bytes) {
	if (fits(used += bytes, budget)) {
		return true;
	}
	used -= bytes;
	return false;
}

void govd_budget_release(int64_t bytes) { used -= bytes; }

int64_t govd_budget_size(void) { return budget; }

int64_t govd_budget_used(void) { return without_buffers(used); }

void govd_budget_exempt(int by) { exemptions += by; }

void govd_budget_flush(void) {
	flush_allocators();
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}

// The first fields of duckdb::Allocator.
typedef struct {
	void *(*allocate)(void *state, uint64_t size);
	void (*free)(void *state, void *block, uint64_t size);
	void *(*reallocate)(void *state, void *block, uint64_t old_size, uint64_t size);
} allocator;

static void *counted_allocate(void *state, uint64_t size) {
	return take(size, quarters_for_block(size)) ? default_allocate(state, size) : NULL;
}

static void counted_free(void *state, void *block, uint64_t size) {
	give_back(size);
	default_free(state, block, size);
}

static void *counted_reallocate(void *state, void *block, uint64_t old_size, uint64_t size) {
	if (size <= old_size) {
		give_back(old_size - size);
	} else if (!take(size - old_size, quarters_for_block(size - old_size))) {
		return NULL;
	}
	return default_reallocate(state, block, old_size, size);
}

// Changes nothing, and gives false, unless the allocator is laid out as expected.
static bool count_for(allocator *a) {
	if (a->allocate == default_allocate && a->free == default_free && a->reallocate == default_reallocate) {
		*a = (allocator){counted_allocate, counted_free, counted_reallocate};
	}
	return a->allocate == counted_allocate;
}

govd_share *govd_budget_add(void *database, int64_t bytes) {
	// The C handle starts with a pointer to a duckdb::DuckDB, and that with one to its DatabaseInstance.
	void *instance = **(void ***)database;
	govd_share *share = NULL;
	pthread_mutex_lock(&shares_lock);
	if (count_for(default_allocator()) && count_for(allocator_of(instance)) && (share = malloc(sizeof *share)) != NULL) {
		*share = (govd_share){buffers_of(instance), bytes, shares};
		shares = share;
		budget += bytes;
	}
	pthread_mutex_unlock(&shares_lock);
	return share;
}

void govd_budget_remove(govd_share *share) {
	pthread_mutex_lock(&shares_lock);
	govd_share **link = &shares;
	while (*link != share) {
		link = &(*link)->next;
	}
	*link = share->next;
	budget -= share->bytes;
	pthread_mutex_unlock(&shares_lock);
	free(share);
}

_Noreturn void throw_bad_alloc(void) CXX_NAME("_ZSt17__throw_bad_allocv");

// The C++ library defines the other forms of new and delete in terms of these two.
void *operator_new(size_t size) CXX_NAME("_Znwm");
void operator_delete(void *block) CXX_NAME("_ZdlPv");

void *operator_new(size_t size) {
	void *block = malloc(size > 0 ? size : 1); // which takes no memory until it is written to
	if (block == NULL || !take(block_size(block), quarters_for_object(size))) {
		free(block);
		throw_bad_alloc();
	}
	return block;
}

void operator_delete(void *block) {
	if (block != NULL) {
		give_back(block_size(block));
		free(block);
	}
}
