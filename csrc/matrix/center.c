/* A centre for dense rows. It need only be rough, but one outlier must not move it far. */
#include "matrix/matrix.h"

#define FEW 16 /* rows, whose quartiles stand for those of all */
/* A mean this many interquartile ranges from the median is due to outliers. */
#define OUTLYING 100

/* Sorts a few of the column's values and returns their number, or 0 if all are near the mean. */
static int sort_if_far(const wm_matrix *X, const int64_t *rows, int64_t n, int64_t column,
                       double mean, double near, double *values) {
    int count = 0;
    bool far = false;
    for (int64_t i = 0, step = wm_ceil_div(n, FEW); i < n; i += step, count++) {
        values[count] = wm_real_get(X->values, rows[i] * X->n_cols + column, X->float64);
        far |= fabs(values[count] - mean) > near;
    }
    for (int i = 1; far && i < count; i++) {
        const double value = values[i];
        int at = i;
        for (; at > 0 && values[at - 1] > value; at--) values[at] = values[at - 1];
        values[at] = value;
    }
    return far ? count : 0;
}

void wm_typical_row(const wm_matrix *X, const int64_t *rows, int64_t n, double *center) {
    WM_ZERO(center, X->n_cols);
    for (int64_t i = 0; i < n; i++) {
        const wm_row row = wm_row_of(X, rows[i]);
        wm_ops_of(X)->add_to(&row, NULL, 1, center);
    }
    double values[FEW], limit = 0;
    int64_t last = -1; /* of the columns that may need their median */
    for (int64_t j = 0; j < X->n_cols; j++) {
        const int count = sort_if_far(X, rows, n, j, center[j] /= (double)n, limit, values);
        if (count == 0) continue;
        limit = wm_fmax(OUTLYING * (values[count * 3 / 4] - values[count / 4]), limit);
        last = j;
    }
    for (int64_t j = 0; j <= last && limit > 0; j++) {
        const int count = sort_if_far(X, rows, n, j, center[j], limit, values);
        if (count && fabs(center[j] - values[count / 2]) > limit) center[j] = values[count / 2];
    }
}
