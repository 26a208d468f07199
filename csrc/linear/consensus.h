/* Dual coordinate descent on a cluster, with the blocks held to one model. */
#ifndef WM_CONSENSUS_H
#define WM_CONSENSUS_H

#include "linear/fit.h"

/* Stages that only a cluster's blocks answer. Each is a request by itself, with a vector. */
enum {
    WM_TIE = 1 << 30,   /* starts from that model, and adds the block's ties to the reply */
    WM_SWEEP = 1 << 29, /* measures it, sweeps, assesses, and adds the change in X'alpha */
    WM_CONSENSUS = WM_TIE | WM_SWEEP
};

/* Between those stages a block keeps this many doubles for each of its coefficients. */
#define WM_CONSENSUS_ARRAYS 2

void wm_answer_consensus(const wm_block *block, double *kept, wm_pass *pass);

/* Whether it should take fewer rounds than Newton's method. */
bool wm_consensus_is_hopeful(const wm_fit *fit);
/* A solver like those of fit.h. It gives up, returning false, once Newton's method looks quicker,
 * if the settings allow that. */
bool wm_reach_consensus(wm_fit *fit);

#endif
