/* The scores that a model gives to words. */
#ifndef WM_SCORES_H
#define WM_SCORES_H

#include "sequence/words.h"

/* scores[stretch.n] = p(u) score(u) for each word u. It may use WM_SCRATCH_ROWS and _LOOKUP. False
 * if the call was stopped. */
bool wm_score_words(const wm_word_model *model, wm_stretch stretch, wm_worker *worker,
                    double *scores);
/* Their sum. */
double wm_sum_scores(const wm_word_model *model, wm_stretch stretch, wm_worker *worker);
/* What the score of one word costs. */
double wm_score_cycles(const wm_word_model *model);

#endif
