#include <stdbool.h>
#include <stdint.h>

// See budget.go.
typedef struct govd_share govd_share;
govd_share *govd_budget_add(void *database, int64_t bytes);
void govd_budget_remove(govd_share *share);
bool govd_budget_reserve(int64_t bytes);
void govd_budget_release(int64_t bytes);
int64_t govd_budget_size(void);
int64_t govd_budget_used(void);
void govd_budget_exempt(int by);
void govd_budget_flush(void);
