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

/* Solves the problem and fills in its report. `previous` is NULL, or the problem that was solved
 * last, if this one follows it. `in_chain` says that it follows or is followed. The deadline is on
 * wm_now's clock. */
void wm_solve_problem(wm_solver *solver, wm_smo_problem *problem, const wm_smo_problem *previous,
                      bool in_chain, double deadline);

#endif
