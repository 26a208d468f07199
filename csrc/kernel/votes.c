#include "base/common.h"

void wm_count_votes(const double *decisions, int64_t n_rows, int64_t n_classes, double *votes,
                    double *confidence) {
    WM_ZERO(votes, n_rows * n_classes);
    WM_ZERO(confidence, n_rows * n_classes);
    for (int64_t i = 0; i < n_rows; i++, votes += n_classes, confidence += n_classes) {
        for (int64_t a = 0; a < n_classes; a++) {
            double wins = 0, lead = 0;
            for (int64_t b = a + 1; b < n_classes; b++) {
                const double decision = *decisions++, won = decision > 0;
                wins += won;
                lead += decision;
                votes[b] += 1 - won;
                confidence[b] -= decision;
            }
            votes[a] += wins;
            confidence[a] += lead;
        }
    }
}
