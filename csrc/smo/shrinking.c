/* Shrinking in nested layers.
 *
 * Rows that are far from wanting to move are set aside with their residuals as they stand. Bringing
 * a layer back costs one kernel value for each of its rows and each row that has moved since,
 * however often. That is never more than keeping it up to date would have cost, so rows are shrunk
 * boldly, and brought back whenever the work done without them outweighs that price. */
#include "smo/smo.h"

/* A layer is worth making if at most this share of the rows stays. It bounds the snapshots too. */
#define MOST_KEPT 0.75
#define FEW_VARIABLES 300
#define REVIEW_CYCLES 200 /* of other work for each active row, between two reviews */

double wm_room(const wm_smo *smo, int64_t p) {
    double room = INFINITY;
    for (const wm_group *g = smo->groups; g < smo->groups + smo->n_groups; g++) {
        const double middle = (g->top + g->bottom) / 2;
        if (!isfinite(middle)) continue; /* none of the group's variables can move */
        room = wm_fmin(middle - (smo->residual[p] + g->rise[p]), room);
        room = wm_fmin(smo->residual[p] + g->fall[p] - middle, room);
    }
    return room;
}

/* Reorders the active part of an array of 8-byte items. */
static void reorder(wm_smo *smo, void *array, const int64_t *order) {
    for (int64_t p = 0; p < smo->n_active; p++) {
        memcpy(smo->sums + p, (char *)array + 8 * order[p], 8);
    }
    memcpy(array, smo->sums, (size_t)smo->n_active * 8);
}

/* `order` lists the positions to keep, ascending, and then the others. */
static void push_layer(wm_smo *smo, const int64_t *order, int64_t n_kept) {
    reorder(smo, smo->index, order);
    reorder(smo, smo->row, order);
    reorder(smo, smo->residual, order);
    for (int g = 0; g < smo->n_groups; g++) {
        reorder(smo, smo->groups[g].rise, order);
        reorder(smo, smo->groups[g].fall, order);
    }
    for (int64_t p = 0; p < smo->n_active; p++) smo->position[smo->index[p]] = p;
    if (smo->cached) wm_cache_narrow(&smo->cache, order, n_kept);

    wm_layer *layer = &smo->layers[smo->n_layers];
    wm_term *snapshot = smo->n_layers++ ? layer[-1].snapshot + layer[-1].n_terms : smo->snapshots;
    *layer = (wm_layer){smo->n_active, n_kept, snapshot, smo->work, smo->violation};
    for (int64_t p = 0; p < n_kept; p++) {
        snapshot[p] = (wm_term){smo->index[p], wm_coefficient(smo, smo->index[p])};
    }
    smo->n_active = n_kept;
    smo->reworked = 0;
    smo->whole = false;
}

static bool shrink(wm_smo *smo) {
    if (smo->n_layers == WM_MOST_LAYERS) return false;
    if (smo->n_active * smo->settings->width <= FEW_VARIABLES) return false;
    const double safe_room = TUNE(SR, 0.25) * smo->violation;
    int64_t *kept = smo->list, *shrunk = smo->other_list, n_kept = 0, n_shrunk = 0;
    for (int64_t p = 0; p < smo->n_active; p++) {
        const bool stays = !(wm_room(smo, p) > safe_room);
        kept[n_kept] = shrunk[n_shrunk] = p;
        n_kept += stays;
        n_shrunk += !stays;
    }
    if ((double)n_kept > TUNE(MK, MOST_KEPT) * (double)smo->n_active) return false;
    if (smo->cached) {
        /* The free rows' cached values would have to be computed again. */
        const double loss = wm_recipe_of(smo)->cycles * (double)smo->n_free * (double)smo->n_active;
        if (smo->reworked < TUNE(CL, 1) * loss) return false;
    }
    WM_COPY(kept + n_kept, shrunk, n_shrunk);
    push_layer(smo, kept, n_kept);
    return true;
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
}

/* Restores down to the oldest layer that is due. */
static bool restore(wm_smo *smo) {
    for (int l = 0; l < smo->n_layers; l++) {
        const wm_layer *layer = &smo->layers[l];
        const double spent = smo->work - layer->work, rows = (double)(layer->end - smo->n_active);
        if (spent < TUNE(RK, 2) * REVIEW_CYCLES * rows) continue;
        const double price = wm_recipe_of(smo)->kernel.kind == WM_LINEAR
                                 ? wm_row_cycles(&smo->source->store.X)
                                 : wm_recipe_of(smo)->cycles * (double)list_changes(smo, layer);
        if (spent < TUNE(RK, 2) * price * rows) continue;
        while (smo->n_layers > l) wm_restore_layer(smo);
        return true;
    }
    return false;
}

bool wm_review_active_rows(wm_smo *smo) {
    if (!smo->settings->shrinking || smo->work < smo->next_shrink) return false;
    if (restore(smo)) return true;
    const bool shrunk = shrink(smo);
    smo->next_shrink = smo->work + TUNE(RC, REVIEW_CYCLES) * (double)smo->n_active;
    return shrunk;
}
