/* The clock and the scheduler. */
#ifndef WM_SYSTEM_H
#define WM_SYSTEM_H

/* Seconds on a monotonic clock. */
double wm_now(void);
/* The same clock, up to 10 ms behind, at a fraction of the cost. */
double wm_roughly_now(void);
/* Runs the statement. If `timed`, it adds the time that this took to `seconds`. */
#define WM_TIMED_IF(timed, seconds, ...)                                                           \
    do {                                                                                           \
        const double started_ = (timed) ? wm_now() : 0;                                            \
        __VA_ARGS__;                                                                               \
        if (timed) (seconds) += wm_now() - started_;                                               \
    } while (0)
#define WM_TIMED(seconds, ...) WM_TIMED_IF(1, seconds, __VA_ARGS__)
/* Offers the CPU to another thread, and returns at once if none wants it. */
void wm_yield(void);
/* Sleeps for the shortest useful time. */
void wm_nap(void);

#endif
