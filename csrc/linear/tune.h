#ifndef WM_TUNE_H
#define WM_TUNE_H
#ifdef WM_TUNE
#include <stdio.h>
extern double wm_tune[64];
#define T(i, x) (wm_tune[i] == wm_tune[i] ? wm_tune[i] : (x))
#define TRACE(...) (wm_tune[63] > 0 ? printf(__VA_ARGS__), fflush(stdout) : 0)
#else
#define T(i, x) (x)
#define TRACE(...)
#endif
#endif
