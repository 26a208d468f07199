#define _DEFAULT_SOURCE
#include "base/system.h"

#ifdef _WIN32
#define NOWINMESSAGES /* whose names begin with WM_, as ours do */
#include <windows.h>

double wm_now(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

double wm_roughly_now(void) { return wm_now(); }

void wm_yield(void) { SwitchToThread(); }

void wm_nap(void) { Sleep(1); }

#else
#include <sched.h>
#include <time.h>

#ifndef CLOCK_MONOTONIC_COARSE
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#endif

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double wm_now(void) { return seconds_on(CLOCK_MONOTONIC); }

double wm_roughly_now(void) { return seconds_on(CLOCK_MONOTONIC_COARSE); }

void wm_yield(void) { sched_yield(); }

void wm_nap(void) { nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL); }

#endif
