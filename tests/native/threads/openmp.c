/* Stands in for libgomp under ThreadSanitizer, which cannot see how that library starts and joins
 * its threads, and would report a race at each. The core uses OpenMP for nothing else. */
#include <omp.h>
#include <pthread.h>

#include "../check.h"

enum { MOST_THREADS = 16 };

typedef struct {
    void (*body)(void *);
    void *data;
    int number, level;
} member;

static _Thread_local member self;

int omp_get_max_threads(void) { return MOST_THREADS; }

int omp_get_thread_num(void) { return self.number; }

int omp_get_level(void) { return self.level; }

static void *run(void *given) {
    const member outer = self;
    self = *(member *)given;
    self.body(self.data);
    self = outer;
    return NULL;
}

/* What GCC calls for `#pragma omp parallel`. */
void GOMP_parallel(void (*body)(void *), void *data, unsigned count, unsigned flags) {
    (void)flags;
    CHECK(0 < count && count <= MOST_THREADS);
    pthread_t threads[MOST_THREADS];
    member members[MOST_THREADS];
    for (unsigned i = 0; i < count; i++) members[i] = (member){body, data, (int)i, self.level + 1};
    for (unsigned i = 1; i < count; i++)
        CHECK(!pthread_create(threads + i, NULL, run, members + i));
    run(members);
    for (unsigned i = 1; i < count; i++) CHECK(!pthread_join(threads[i], NULL));
}
