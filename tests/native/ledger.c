#include "ledger.h"

#include <stdlib.h>

atomic_long ledger_grants = -1, ledger_live;

static void *enter(void *block) {
    ledger_live += block != NULL;
    return block;
}

void *ledger_malloc(size_t size) { return ledger_grants-- ? enter(malloc(size)) : NULL; }

void *ledger_calloc(size_t count, size_t size) {
    return ledger_grants-- ? enter(calloc(count, size)) : NULL;
}

void ledger_free(void *block) {
    ledger_live -= block != NULL;
    free(block);
}
