/* The clock and the scheduler. */
#ifndef WM_SYSTEM_H
#define WM_SYSTEM_H

/* Seconds on a monotonic clock. */
double wm_now(void);
/* Runs the statement, and adds the time that it took to `seconds`. */
#define WM_TIMED(seconds, ...)                                                                     \
    do {                                                                                           \
        const double started_ = wm_now();                                                          \
        __VA_ARGS__;                                                                               \
        (seconds) += wm_now() - started_;                                                          \
    } while (0)
/* Offers the CPU to another thread, and returns at once if none wants it. */
void wm_yield(void);
/* Sleeps for the shortest useful time. */
void wm_nap(void);

#endif
