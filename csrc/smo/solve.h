/* The driver of the kernel solver. */
#ifndef WM_SMO_SOLVE_H
#define WM_SMO_SOLVE_H

#include "kernel/source.h"

/* All the state for solving one problem after another, within one task. */
typedef struct wm_solver wm_solver;

/* A solver for problems of the shape of `largest`, with up to as many rows. It lives in the arena,
 * and is NULL if that failed. It borrows the source, the settings and the worker. */
wm_solver *wm_new_solver(wm_arena *arena, const wm_source *source, const wm_smo_settings *settings,
                         const wm_smo_problem *largest, int64_t most_slots, int64_t cache_bytes,
                         wm_worker *worker);
/* Frees what the solver, or NULL, holds outside the arena. */
void wm_release_solver(wm_solver *solver);

/* How a problem stands to the rest of its batch. */
typedef struct {
    const wm_smo_problem *previous; /* the one that it follows, which this solver has just solved */
    bool in_chain;                  /* it follows one, or one follows it */
    double deadline;                /* on wm_now's clock */
    bool unchecked;     /* stop after the first descent, and report only the work and iterations */
    const double *fits; /* Kc at the start, from wm_compute_fits, or NULL */
} wm_occasion;

/* Solves the problem in place, and adds to its report. */
void wm_solve_problem(wm_solver *solver, wm_smo_problem *problem, wm_occasion occasion);

#endif
