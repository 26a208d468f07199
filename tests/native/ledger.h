/* Counts the core's allocations, and refuses one of them on request. */
#ifndef LEDGER_H
#define LEDGER_H

#include <stdatomic.h>
#include <stddef.h>

/* Allocations to grant before refusing one. It is negative from then on. */
extern atomic_long ledger_grants;
/* Blocks not yet freed. */
extern atomic_long ledger_live;

/* The core calls these in place of the C library's. */
void *ledger_malloc(size_t size);
void *ledger_calloc(size_t count, size_t size);
void ledger_free(void *block);

#endif
