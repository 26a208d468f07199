#include "base/common.h"

void wm_count_votes(const double *restrict decisions, int64_t n_rows, int64_t n_classes,
                    int32_t *restrict votes) {
    WM_ZERO(votes, n_rows * n_classes);
    for (int64_t i = 0; i < n_rows; i++, votes += n_classes) {
        for (int64_t a = 0; a < n_classes; a++) {
            int32_t wins = 0;
            for (int64_t b = a + 1; b < n_classes; b++) {
                const int32_t won = *decisions++ > 0;
                wins += won;
                votes[b] += 1 - won;
            }
            votes[a] += wins;
        }
    }
}

void wm_score_classes(const double *decisions, int64_t n_rows, int64_t n_classes, double *scores) {
    for (int64_t i = 0; i < n_rows; i++, decisions += n_classes * (n_classes - 1) / 2) {
        for (int64_t own = 0; own < n_classes; own++) {
            double wins = 0, lead = 0;
            int64_t pair = own - 1;
            for (int64_t earlier = 0; earlier < own; pair += n_classes - 2 - earlier++) {
                wins += decisions[pair] < 0;
                lead -= decisions[pair];
            }
            for (int64_t later = own + 1; later < n_classes; later++) {
                wins += decisions[++pair] >= 0;
                lead += decisions[pair];
            }
            *scores++ = wins + lead / (3 * (fabs(lead) + 1));
        }
    }
}
