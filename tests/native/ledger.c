#define _DEFAULT_SOURCE
#include "ledger.h"

#include <stdlib.h>
#include <string.h>

atomic_long ledger_grants = -1, ledger_live;

#ifdef __SANITIZE_ADDRESS__
/* The core puts a pointer first and aligns what follows to 64 bytes. From this offset its arrays
 * end exactly where their blocks do, so the sanitizer sees an overrun of a single item. */
enum { OFFSET = 64 - sizeof(void *) };

static char *allocate(size_t size) {
    void *block;
    return posix_memalign(&block, 64, OFFSET + size) ? NULL : block;
}
#else
enum { OFFSET = 0 };
#define allocate malloc
#endif

static void *grant(size_t size, int filling) {
    char *block = ledger_grants-- ? allocate(size) : NULL;
    if (!block) return NULL;
    ledger_live++;
    return memset(block + OFFSET, filling, size);
}

/* Memory that is read before it is written gives NaN, or an index of -1. */
void *ledger_malloc(size_t size) { return grant(size, 0xff); }

void *ledger_calloc(size_t count, size_t size) { return grant(count * size, 0); }

void ledger_free(void *block) {
    if (!block) return;
    ledger_live--;
    free((char *)block - OFFSET);
}
