/* Shrinking in nested layers.
 *
 * Rows that are far from wanting to move are set aside with their residuals as they stand. Bringing
 * a layer back costs one kernel value for each of its rows and each row that has moved since,
 * however often. That is never more than keeping it up to date would have cost, so rows are shrunk
 * boldly, and brought back whenever the work done without them outweighs that price. */
#include "smo/smo.h"

#define FEW_VARIABLES TUNE(FV, 300)
#define REVIEW_CYCLES 200 /* of other work for each active row, between two reviews */

double wm_room(const wm_smo *smo, int64_t p) {
    double room = INFINITY;
    for (const wm_group *g = smo->groups; g < smo->groups + smo->n_groups; g++) {
        room = wm_fmin(g->level - (smo->residual[p] + g->rise[p]), room);
        room = wm_fmin(smo->residual[p] + g->fall[p] - g->level, room);
    }
    return room;
}

/* Reorders the active part of an array of 8-byte items. */
static void reorder(wm_smo *smo, void *array, const int64_t *order) {
    char *spare = (char *)smo->weights;
    for (int64_t p = 0, n = smo->n_active; p < n; p++) {
        memcpy(spare + 8 * p, (char *)array + 8 * order[p], 8);
    }
    memcpy(array, spare, (size_t)smo->n_active * 8);
}

static void push_layer(wm_smo *smo, int64_t n_kept, double due, bool sample) {
    wm_layer *layer = &smo->layers[smo->n_layers];
    wm_term *snapshot = smo->n_layers++ ? layer[-1].snapshot + layer[-1].n_terms : smo->snapshots;
    *layer = (wm_layer){smo->n_active, n_kept, snapshot, smo->work, due, sample};
    for (int64_t p = 0; p < n_kept; p++) {
        snapshot[p] = (wm_term){smo->index[p], wm_coefficient(smo, smo->index[p])};
    }
    smo->n_active = n_kept;
}

void wm_split_rows(wm_smo *smo, const double *keys, const double *cuts, int n_cuts, double due,
                  bool sample) {
    int64_t *band = smo->other_list, *order = smo->list, starts[WM_MOST_LAYERS + 2] = {0};
    const int64_t n = smo->n_active;
    for (int64_t p = 0; p < n; p++) {
        int b = 0;
        for (int c = 0; c < n_cuts; c++) b += keys[p] > cuts[c];
        band[p] = b;
        starts[b + 1]++;
    }
    if ((double)starts[1] > TUNE(MK, 0.7) * (double)n || starts[1] == 0) return;
    for (int b = 0; b < n_cuts; b++) starts[b + 1] += starts[b];
    for (int64_t p = 0; p < n; p++) order[starts[band[p]]++] = p;

    reorder(smo, smo->index, order);
    reorder(smo, smo->row, order);
    reorder(smo, smo->residual, order);
    for (int g = 0; g < smo->n_groups; g++) {
        reorder(smo, smo->groups[g].rise, order);
        reorder(smo, smo->groups[g].fall, order);
    }
    for (int64_t p = 0; p < n; p++) smo->position[smo->index[p]] = p;
    if (smo->cached) wm_cache_narrow(&smo->cache, order, starts[0]);
    for (int b = n_cuts - 1; b >= 0; b--) {
        /* Layers of some thickness keep the snapshots within 3n terms. */
        const bool thin = 4 * starts[b] > 3 * smo->n_active || 4 * starts[0] > 3 * starts[b];
        if (b > 0 && thin) continue;
        push_layer(smo, starts[b], due, sample);
    }
    smo->reworked = 0;
    smo->whole = false;
}

static bool shrink(wm_smo *smo) {
    const int64_t n = smo->n_active;
    if (smo->whole || n * smo->settings->width <= FEW_VARIABLES) return false;
    if (smo->cached) {
        /* The free rows' cached values would have to be computed again. */
        const double loss = wm_recipe_of(smo)->cycles * (double)smo->n_free * (double)n;
        if (smo->reworked < TUNE(CL, 1) * loss) return false;
    }
    double *rooms = smo->sums, cuts[WM_MOST_LAYERS];
    int64_t n_busy = 0;
    const double jitter = 0x1p-24 * TUNE(JI, 0.01) * smo->violation;
    for (int64_t p = 0; p < n; p++) {
        const double room = wm_room(smo, p);
        const bool free = smo->groups[0].rise[p] == smo->groups[0].fall[p] || (smo->n_groups == 2 && smo->groups[1].rise[p] == smo->groups[1].fall[p]);
        rooms[p] = free ? -DBL_MAX : room + jitter * (double)(((uint32_t)p * 2654435761u) >> 8);
        n_busy += free | (room < -TUNE(BZ, 0.05) * smo->violation);
    }
    const int64_t step = 1 + n / 512;
    int64_t m = 0;
    for (int64_t p = 0; p < n; p += step) smo->keyed[m++].key = -rooms[p];
    int n_cuts = 0;
    const double violators = (double)wm_max(n_busy - smo->n_free, 0);
    for (double size = (double)n_busy + TUNE(KV, 1) * violators + TUNE(KF, 0.2) * (double)smo->n_free + TUNE(K0, 64); size < 0.7 * (double)n && smo->n_layers + n_cuts < WM_MOST_LAYERS; size *= TUNE(BG, 3)) {
        const int64_t k = 1 + (int64_t)size / step;
        wm_select_largest(smo->keyed, m, k);
        double cut = -DBL_MAX;
        for (int64_t i = 0; i < k; i++) cut = wm_fmax(-smo->keyed[i].key, cut);
        cuts[n_cuts++] = cut;
    }
    if (n_cuts) wm_split_rows(smo, rooms, cuts, n_cuts, TUNE(LD, 0.1) * smo->violation, false);
    return smo->n_active < n;
}

/* Lists in smo->moves what has changed since the layer was made. */
static int64_t list_changes(wm_smo *smo, const wm_layer *layer) {
    int64_t n = 0;
    for (const wm_term *then = layer->snapshot; then < layer->snapshot + layer->n_terms; then++) {
        smo->moves[n] = (wm_term){then->index, wm_coefficient(smo, then->index) - then->value};
        n += smo->moves[n].value != 0;
    }
    return n;
}

void wm_restore_layer(wm_smo *smo) {
    const wm_layer *layer = &smo->layers[--smo->n_layers];
    const int64_t begin = smo->n_active;
    wm_subtract_moves(smo, list_changes(smo, layer), smo->row + begin, layer->end - begin,
                      smo->residual + begin);
    smo->n_active = layer->end;
    smo->next_shrink = 0;
    wm_forget_rows(smo);
    if (layer->sample) wm_pay_instalments(smo);
}

static bool is_due(wm_smo *smo, const wm_layer *layer) {
    const double spent = smo->work - layer->work, rows = (double)(layer->end - smo->n_active);
    const double price = wm_recipe_of(smo)->kernel.kind == WM_LINEAR
                             ? wm_row_cycles(&smo->source->store.X)
                             : wm_recipe_of(smo)->cycles * (double)list_changes(smo, layer);
    const double patience = smo->violation <= layer->due ? TUNE(RK, 1) : TUNE(RL, 8);
    return spent > patience * (price + REVIEW_CYCLES) * rows;
}

bool wm_review_active_rows(wm_smo *smo) {
    if (!smo->settings->shrinking || smo->work < smo->next_shrink) return false;
    /* A sample is solved only roughly, whatever has been shrunk from it. */
    if (smo->n_layers && (wm_sample_is_solved(smo) || is_due(smo, &smo->layers[smo->n_layers - 1]))) {
        wm_restore_layer(smo);
        return true;
    }
    const bool shrunk = shrink(smo);
    smo->next_shrink = smo->work + TUNE(RC, REVIEW_CYCLES) * (double)smo->n_active;
    return shrunk;
}
