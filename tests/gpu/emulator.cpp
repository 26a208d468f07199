// Runs kernels on a CPU. Blocks run in turn, and each thread is a coroutine.
//
// A warp runs as far as it can before the next one starts, forwards or backwards, so a missing
// barrier gives a wrong answer in one order or the other. Background copies land as late as they
// may, and poison their place until then. Tensor cores round towards zero, as real ones do
// (Fasi, Higham, Mikaitis and Pranesh, 2021).
#include "emulator.h"

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

Index threadIdx, blockIdx, gridDim;
uint4 *launch_memory;

enum State { NEW, READY, AT_WARP, AT_BLOCK, DONE };
constexpr int MOST_COPIES = 64;
struct Thread {
    jmp_buf place;
    State state;
    int turn; // collectives alternate between two posts, so one wait each is enough
    struct {
        uint4 *to;
        const uint4 *from;
        int group;
    } copies[MOST_COPIES];
    int n_started, n_landed, n_groups;
    char stack[1 << 15];
};
static Thread threads[1024];
static Post posts[2][1024];
static void (*body)(void **);
static void **arguments;
static jmp_buf scheduler;
static int votes, last_votes;

INLINE Thread &self() { return threads[threadIdx.x]; }

static void wait_as(State state) {
    self().state = state;
    if (!_setjmp(self().place)) _longjmp(scheduler, 1);
}

// A context starts a coroutine. After that jumps are cheaper, so it serves block after block.
static void resume() {
    if (self().state == DONE || _setjmp(scheduler)) return;
    if (self().state != NEW) _longjmp(self().place, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = self().stack, context.uc_stack.ss_size = sizeof self().stack;
    const auto serve = [] {
        for (;;) body(arguments), wait_as(DONE);
    };
    makecontext(&context, serve, 0);
    setcontext(&context);
}

int __syncthreads_or(int vote) { return votes |= vote, wait_as(AT_BLOCK), last_votes; }

const Post *exchange(const void *bytes, size_t size) {
    Post *own = &posts[self().turn ^= 1][threadIdx.x];
    memcpy(own, bytes, size);
    wait_as(AT_WARP);
    return own - threadIdx.x % 32;
}

int warp_max(int value) {
    const Post *all = exchange(&value, sizeof value);
    for (int lane = 0; lane < 32; lane++) value = max(value, *(const int *)&all[lane]);
    return value;
}

static float half_of(unsigned word, int which) {
    const unsigned bits = word >> 16 * which, power = bits >> 10 & 31, digits = bits & 1023;
    if (power == 31) return __builtin_nanf("");
    const float size = power ? (1024.0f + digits) * (1 << (power - 1)) : digits;
    return (bits & 0x8000 ? -size : size) * 0x1p-24f;
}

void add_products(float (&c)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0,
                  unsigned b1) {
    typedef float Features[3][4]; // of left rows g and g + 8, and of right row g
    Features own;
    const unsigned words[3][2] = {{a0, a2}, {a1, a3}, {b0, b1}};
    for (int row = 0; row < 3; row++)
        for (int k = 0; k < 4; k++) own[row][k] = half_of(words[row][k / 2], k % 2);
    const Features *of = (const Features *)exchange(own, sizeof own);
    for (int e = 0, lane = threadIdx.x % 32; e < 4; e++) {
        const Features *left = of + lane / 4 * 4, *right = of + (lane % 4 * 2 + e % 2) * 4;
        double sums[4] = {};
        for (int t = 0; t < 4; t++)
            for (int k = 0; k < 4; k++) sums[k] += left[t][e / 2][k] * right[t][2][k];
        const double sum = c[e] + (sums[0] + sums[1]) + (sums[2] + sums[3]);
        c[e] = __longlong_as_double(__double_as_longlong(sum) & -(1LL << 29));
    }
}

void start_copy(uint4 *to, const uint4 *from) {
    *to = {~0u, ~0u, ~0u, ~0u};
    self().copies[self().n_started++ % MOST_COPIES] = {to, from, self().n_groups};
}

void close_copies() { self().n_groups++; }

void land_copies(int still_open) {
    for (Thread &own = self(); own.n_landed < own.n_started; own.n_landed++) {
        const auto &copy = own.copies[own.n_landed % MOST_COPIES];
        if (copy.group >= own.n_groups - still_open) return;
        *copy.to = *copy.from;
    }
}

// Runs one warp until it is done or at a barrier. False if its lanes parted ways at a collective.
static bool run_warp(int first, bool backwards) {
    for (;;) {
        int at_warp = 0;
        for (int lane = 0; lane < 32; lane++) {
            threadIdx.x = first + (backwards ? 31 - lane : lane);
            resume();
            at_warp += self().state == AT_WARP;
        }
        if (at_warp < 32) return at_warp == 0;
    }
}

static bool run_block(int size, bool backwards) {
    for (int t = 0; t < size; t++) {
        Thread &thread = threads[t];
        thread.state = thread.state == DONE ? READY : NEW;
        thread.turn = thread.n_started = thread.n_landed = thread.n_groups = 0;
    }
    for (votes = 0;; last_votes = votes, votes = 0) {
        int done = 0;
        for (int t = 0; t < size; t += 32)
            if (!run_warp(backwards ? size - 32 - t : t, backwards)) return false;
        for (int t = 0; t < size; t++) done += threads[t].state == DONE;
        if (done) return done == size; // else some threads left while others wait at a barrier
    }
}

bool launch(void (*kernel)(void **), void **given, const int *shape) {
    static uint4 memory[1 << 13];
    body = kernel, arguments = given, launch_memory = memory;
    gridDim = {(unsigned)shape[0], (unsigned)shape[1]};
    for (unsigned b = 0, n = gridDim.x * gridDim.y; b < n; b++) {
        const unsigned block = shape[4] ? n - 1 - b : b;
        blockIdx = {block % gridDim.x, block / gridDim.x};
        memset(memory, 255, shape[3]);
        if (!run_block(shape[2], shape[4])) return false;
    }
    return true;
}
