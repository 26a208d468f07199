/* For LD_PRELOAD with glibc: sends the allocations of one loaded library through the ledger. */
#include <stdint.h>

#include "ledger.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *block);

/* The addresses of that library's code. */
uintptr_t watched_start, watched_end;

#define WATCHED                                                                                    \
    ((uintptr_t)__builtin_return_address(0) - watched_start < watched_end - watched_start)

void *malloc(size_t size) { return WATCHED ? ledger_malloc(size) : __libc_malloc(size); }

void *calloc(size_t count, size_t size) {
    return WATCHED ? ledger_calloc(count, size) : __libc_calloc(count, size);
}

void free(void *block) { WATCHED ? ledger_free(block) : __libc_free(block); }
