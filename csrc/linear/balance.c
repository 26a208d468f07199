/* Free intercepts for Crammer-Singer need each class's alphas to sum to zero.
 *
 * Let the flow from class y to class c be the sum of cost * p_c over the rows of y (see
 * crammer_singer.h). A class's alphas sum to its outflow less its inflow, so these must be equal.
 * Reducing the flow along paths from a class with a surplus to one with a deficit brings that
 * about, keeps the alphas feasible, and removes little where the sums were nearly zero.
 */
#include "linear/intercept.h"

typedef struct {
    int64_t k;
    double *flow, *surplus;  /* [k][k] and [k] */
    int64_t *queue, *source; /* of the search for a path */
} network;

/* The nearest class in deficit that `start` flows to, or -1. */
static int64_t find_deficit(const network *net, int64_t start) {
    const int64_t k = net->k;
    for (int64_t c = 0; c < k; c++) net->source[c] = -1;
    net->source[start] = net->queue[0] = start;
    for (int64_t head = 0, tail = 1; head < tail; head++) {
        const int64_t from = net->queue[head];
        for (int64_t c = 0; c < k; c++) {
            if (net->source[c] >= 0 || !(net->flow[from * k + c] > 0)) continue;
            net->source[c] = from;
            if (net->surplus[c] < 0) return c;
            net->queue[tail++] = c;
        }
    }
    return -1;
}

/* Each path empties a surplus, a deficit or a flow, so this ends. */
static void drain(const network *net, int64_t start) {
    for (int64_t end; net->surplus[start] > 0 && (end = find_deficit(net, start)) >= 0;) {
        double amount = wm_fmin(net->surplus[start], -net->surplus[end]);
        for (int64_t c = end; c != start; c = net->source[c]) {
            amount = wm_fmin(amount, net->flow[net->source[c] * net->k + c]);
        }
        for (int64_t c = end; c != start; c = net->source[c]) {
            net->flow[net->source[c] * net->k + c] -= amount;
        }
        net->surplus[start] -= amount;
        net->surplus[end] += amount;
    }
}

static void balance(const wm_block *block, wm_arena *arena) {
    const wm_loss_rows *rows = &block->all;
    const int64_t k = block->settings->n_outputs, n = block->counts->all, pairs = k * k;
    const network *net = &(network){k, WM_NEW(arena, double, pairs), WM_ZEROS(arena, double, k),
                                    WM_NEW(arena, int64_t, k), WM_NEW(arena, int64_t, k)};
    double *whole = WM_ZEROS(arena, double, pairs); /* the flows before any is reduced */
    if (!wm_allocated(block->worker, arena)) return;
    for (int64_t i = 0; i < n; i++) {
        wm_add(whole + (int64_t)rows->target[i] * k, -rows->cost[i], rows->beta + i * k, k);
    }
    for (int64_t y = 0; y < k; y++) {
        whole[y * k + y] = 0;
        for (int64_t c = 0; c < k; c++) {
            net->surplus[y] += whole[y * k + c];
            net->surplus[c] -= whole[y * k + c];
        }
    }
    WM_COPY(net->flow, whole, k * k);
    for (int64_t y = 0; y < k && !wm_stopped(block->worker); y++) drain(net, y);
    double *kept = net->flow;
    for (int64_t at = 0; at < k * k; at++) kept[at] = whole[at] > 0 ? kept[at] / whole[at] : 0;
    for (int64_t i = 0; i < n; i++) {
        const int64_t y = (int64_t)rows->target[i];
        for (int64_t c = 0; c < k; c++) rows->beta[i * k + c] *= kept[y * k + c];
    }
}

void wm_balance_classes(const wm_block *block) {
    wm_arena arena = {0};
    balance(block, &arena);
    wm_arena_free(&arena);
}
