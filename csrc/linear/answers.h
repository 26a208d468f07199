/* The ways in which a request is answered. Each adds to the pass's totals, vector and matrix. */
#ifndef WM_ANSWERS_H
#define WM_ANSWERS_H

#include "linear/block.h"

/* passes.c: runs the stages of a pass on the block's rows. */
void wm_block_answer(const wm_block *block, wm_pass *pass);
/* precise.c: runs WM_PRECISE, for passes.c. */
void wm_block_answer_precisely(const wm_block *block, wm_pass *pass);
/* curvature.c: runs those from WM_RESET_HESSIAN on, for passes.c. */
void wm_block_answer_curvature(const wm_block *block, wm_pass *pass);
/* consensus_block.c: answers ADMM's requests. Between them the block keeps WM_ADMM_ARRAYS doubles
 * for each of its coefficients, in `kept`. The arena is for working memory. */
void wm_answer_admm(const wm_block *block, double *kept, wm_pass *pass, wm_arena *arena);
#define WM_ADMM_ARRAYS 2
/* cluster.c: sends the request to blocks that are elsewhere. `message` is working memory. */
void wm_ask_cluster(const wm_cluster *cluster, wm_pass *pass, wm_buffer *message,
                    wm_worker *worker);

#endif
