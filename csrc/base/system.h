/* The clock and the scheduler. */
#ifndef WM_SYSTEM_H
#define WM_SYSTEM_H

/* Seconds on a monotonic clock. */
double wm_now(void);
/* Offers the CPU to another thread, and returns at once if none wants it. */
void wm_yield(void);
/* Sleeps for the shortest useful time. */
void wm_nap(void);

#endif
