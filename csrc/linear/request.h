/* The requests through which the solvers see the rows, and their replies.
 *
 * Every reply is a sum over rows, so replies add up over threads and over the blocks of a cluster.
 * Newton's method and the certificate therefore run unchanged wherever the rows are.
 * A vector of coefficients is [n_outputs][n_cols + 1], as in wm_linear_problem.
 */
#ifndef WM_REQUEST_H
#define WM_REQUEST_H

#include "simd/losses.h"

/* The stages of a pass. Those that a request names run in this order. */
enum {
    WM_START = 1 << 0, /* lists the rows of positive cost, with zero margins and any warm betas */
    /* Over all those rows: */
    WM_MARGINS = 1 << 1,     /* computes the margins of the input vector */
    WM_RESCALE = 1 << 2,     /* adds `shift` to the margins, and multiplies the betas by `scales` */
    WM_INFER_BETAS = 1 << 3, /* sets the betas from the margins, smoothing any kink evenly */
    WM_EVALUATE = 1 << 4,    /* sums the terms of the primal and the dual */
    WM_COMBINE = 1 << 5,     /* adds X'alpha to the reply's vector */
    WM_PRECISE = 1 << 6,     /* does WM_MARGINS, WM_EVALUATE and WM_COMBINE with less rounding */
    WM_RECENTER = 1 << 7,    /* with a prox_weight: sets prox_center = beta, and shrinks rows */
    /* Over the rows that WM_RECENTER left active, until the next WM_MARGINS: */
    WM_DIRECTION = 1 << 8,      /* takes the input vector as the search direction */
    WM_TRY_STEPS = 1 << 9,      /* sums the derivatives along it at each of the steps */
    WM_TAKE_STEP = 1 << 10,     /* takes steps[0], and adds X'(cost * (beta - prox_center)) */
    WM_RESET_HESSIAN = 1 << 11, /* says that the caller has zeroed its X'DX */
    WM_HESSIAN = 1 << 12,       /* adds the change in X'DX to the reply's matrix */
    WM_LIST_CURVED = 1 << 13,   /* lists the rows with curvature */
    /* Over the listed rows: */
    WM_HESSIAN_DIAGONAL = 1 << 14, /* adds the diagonal of X'DX to the reply's vector */
    WM_PRODUCT = 1 << 15           /* adds X'DX times the input vector */
};

#define WM_MOST_STEPS 16

/* A tagged union. A request whose kind is not given is a pass. */
typedef struct {
    enum { WM_PASS, WM_ADMM_START, WM_ADMM_ROUND } kind;
    union {
        struct {
            int64_t stages, n_steps;
            double shift, scales[2]; /* the scales are of positive betas and of negative ones */
            double rates[2];         /* unless zero, WM_START lists only a sample: see sample.c */
            double intercept_error;  /* see certificate.h */
            int64_t constant; /* the input is zero but for its intercepts; wm_ask sets this */
            /* A row is shrunk if its clearance exceeds `band`, and the square of its clearance
             * exceeds band_per_norm * norm(x)^2, since a long row's margin moves further. */
            double band, band_per_norm;
            double slope, prox_weight, memory; /* as in wm_line_point */
            double steps[WM_MOST_STEPS];
        };
        /* The input is the starting model. The reply's vector is the block's rhos. */
        struct {
            double cost_unit, constant2; /* the square of the intercept's constant feature */
        } admm_start;
        /* The input is the common model. The reply has the totals of WM_MARGINS and WM_EVALUATE,
         * and its vector is the change in X'alpha. */
        struct {
            double number, rho_scale, band;
        } admm_round;
    };
} wm_request;

/* Only doubles, so that totals add up as arrays. */
typedef struct {
    double rows, stored, cost, norm2; /* WM_START: sums over rows; norm2 is weighted by cost */
    double class_excess;   /* WM_START: the cost of the positive class less that of the negative */
    double margin_change2; /* WM_MARGINS: the sum of the squared changes */
    wm_loss_sums sums;     /* WM_EVALUATE */
    double doubt, v_terms, blocks; /* WM_PRECISE: see certificate.c; each block adds 1 */
    double line[WM_MOST_STEPS][2]; /* WM_TRY_STEPS */
    wm_move_sums moves;            /* WM_TAKE_STEP */
} wm_totals;

#define WM_N_TOTALS ((int64_t)(sizeof(wm_totals) / sizeof(double)))

/* A request with its reply. */
typedef struct {
    wm_request request;
    const double *input;
    wm_totals totals;
    double *vector, *matrix; /* added to; the matrix is laid out as in matrix/cholesky.h */
} wm_pass;

#endif
