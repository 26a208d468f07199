/* Newton's linear system, (ridge + slope X' curve X) direction = -gradient. The ridge is 1, or a
 * little damping for a free intercept. */
#ifndef WM_SYSTEM_OF_NEWTON_H
#define WM_SYSTEM_OF_NEWTON_H

#include "linear/fit.h"

/* The largest system that is ever held as a matrix. */
#define WM_LARGEST_HESSIAN 1280

typedef struct {
    wm_fit *fit;
    wm_arena arena;
    double *gradient, *direction;
    double slope;
    double imbalance;         /* the free intercepts' gradients, summed by size */
    double curved, stale;     /* as in wm_totals */
    double *hessian, *factor; /* X' curve X, and room to factor; NULL until they pay */
    bool forgotten;           /* the rows no longer know what the Hessian holds */
    double factored; /* how many rows curved when the factor was made; 0 if there is none */
    double *residual, *search, *product, *preconditioner; /* NULL until they are needed */
    double iterated_cycles;
} wm_system;

/* These return false if the call has been stopped. */
bool wm_hold_hessian(wm_system *system);
/* Makes the pass, and with it brings the Hessian up to date. */
bool wm_ask_with_hessian(wm_system *system, wm_pass *pass);
/* The same alone, if it is needed. */
bool wm_update_hessian(wm_system *system);
/* Factors the present system for the sake of later ones, unless the last factor will serve. */
bool wm_keep_factor(wm_system *system);
/* Sets the direction: exactly, or to a residual whose squared norm is `enough`. */
bool wm_solve_system(wm_system *system, double enough);
/* Roughly the CPU cycles to build the Hessian from this many rows, and to factor it. */
double wm_hessian_cycles(const wm_fit *fit, double rows);
double wm_factor_cycles(const wm_fit *fit);

#endif
