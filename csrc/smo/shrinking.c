/* Shrinking in nested layers.
 *
 * Rows that are far from wanting to move are set aside with their residuals as they stand. Bringing
 * a layer back costs one kernel value for each of its rows and each row that has moved since,
 * however often. That is never more than keeping it up to date would have cost, so rows are shrunk
 * boldly, and brought back whenever the work done without them outweighs that price. */
#include "smo/smo.h"

#define REVIEW_CYCLES 600 /* of other work for each active row, between two reviews */
#define MOST_KEPT 0.7     /* of the rows, for shrinking to be worth while */
#define LAYER_GROWTH 3
#define ROOMS_SAMPLED 512
/* A layer is due once the violation has fallen to this fraction. It is restored when the work done
 * without it comes to so many times its price: before it is due, and after. */
#define DUE_FRACTION 0.3
#define EARLY_PATIENCE 8
#define DUE_PATIENCE 0.4
/* A layer whose rows all have this much room, in violations, seldom matters and is never due. */
#define SAFE_ROOM 0.5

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

static void push_layer(wm_smo *smo, int64_t n_kept, double cut, bool sample) {
    const double due =
        sample || cut > SAFE_ROOM * smo->violation ? 0 : DUE_FRACTION * smo->violation;
    wm_layer *layer = &smo->layers[smo->n_layers];
    wm_term *snapshot = smo->n_layers++ ? layer[-1].snapshot + layer[-1].n_terms : smo->snapshots;
    *layer = (wm_layer){smo->n_active, n_kept, snapshot, smo->work, due, sample};
    for (int64_t p = 0; p < n_kept; p++) {
        snapshot[p] = (wm_term){smo->index[p], wm_coefficient(smo, smo->index[p])};
    }
    smo->n_active = n_kept;
}

void wm_split_rows(wm_smo *smo, const double *keys, const double *cuts, int n_cuts, bool sample) {
    int64_t *band = smo->other_list, *order = smo->list, starts[WM_MOST_LAYERS + 2] = {0};
    const int64_t n = smo->n_active;
    for (int64_t p = 0; p < n; p++) {
        int b = 0;
        for (int c = 0; c < n_cuts; c++) b += keys[p] > cuts[c];
        band[p] = b;
        starts[b + 1]++;
    }
    if ((double)starts[1] > MOST_KEPT * (double)n || starts[1] == 0) return;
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
        push_layer(smo, starts[b], cuts[b], sample);
    }
    smo->reworked = 0;
    smo->whole = false;
}

static bool has_free_variable(const wm_smo *smo, int64_t p) {
    const wm_group *first = smo->groups, *last = smo->groups + smo->n_groups - 1;
    return first->rise[p] == first->fall[p] || last->rise[p] == last->fall[p];
}

/* Fills in each active row's room, and returns how many rows are free or clearly want to move. */
static int64_t measure_rooms(const wm_smo *smo, double *rooms) {
    /* Equal rooms, as at a cold start, are told apart by a hash of the position. */
    const double jitter = 0x1p-32 * 0.01 * smo->violation;
    int64_t n_busy = 0;
    for (int64_t p = 0; p < smo->n_active; p++) {
        const double room = has_free_variable(smo, p) ? -DBL_MAX : wm_room(smo, p);
        rooms[p] = room + jitter * (double)((uint32_t)p * 2654435761u);
        n_busy += room < -0.05 * smo->violation;
    }
    return n_busy;
}

/* Estimates the rooms within which lie `size` rows, LAYER_GROWTH times as many, and so on. */
static int choose_cuts(wm_smo *smo, const double *rooms, int64_t size, double *cuts) {
    const int64_t n = smo->n_active, step = 1 + n / ROOMS_SAMPLED;
    int64_t n_sampled = 0;
    for (int64_t p = 0; p < n; p += step) smo->keyed[n_sampled++].key = -rooms[p];
    int n_cuts = 0;
    for (; (double)size < MOST_KEPT * (double)n && smo->n_layers + n_cuts < WM_MOST_LAYERS;
         size *= LAYER_GROWTH) {
        const int64_t k = 1 + size / step;
        wm_select_largest(smo->keyed, n_sampled, k);
        cuts[n_cuts++] = -wm_smallest_key(smo->keyed, k);
    }
    return n_cuts;
}

static bool shrink(wm_smo *smo) {
    const int64_t n = smo->n_active, n_free = smo->n_free;
    if (smo->whole || wm_all_fit(smo)) return false;
    /* The free rows' cached values would have to be computed again. */
    const double loss = wm_recipe_of(smo)->cycles * (double)n_free * (double)n;
    if (smo->cached && smo->reworked < loss) return false;

    double *rooms = smo->sums, cuts[WM_MOST_LAYERS];
    const int64_t n_busy = measure_rooms(smo, rooms);
    const int64_t bystanders = wm_max(n_busy - n_free, 0) * 3 / 4 + n_free / 5 + 64;
    const int n_cuts = choose_cuts(smo, rooms, n_busy + bystanders, cuts);
    if (n_cuts) wm_split_rows(smo, rooms, cuts, n_cuts, false);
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
    const double patience = smo->violation <= layer->due ? DUE_PATIENCE : EARLY_PATIENCE;
    return spent > patience * (price + REVIEW_CYCLES / 3) * rows;
}

bool wm_review_active_rows(wm_smo *smo) {
    if (!smo->settings->shrinking || smo->work < smo->next_shrink) return false;
    /* A sample is solved only roughly, whatever has been shrunk from it. */
    if (smo->n_layers &&
        (wm_sample_is_solved(smo) || is_due(smo, &smo->layers[smo->n_layers - 1]))) {
        wm_restore_layer(smo);
        return true;
    }
    const bool shrunk = shrink(smo);
    smo->next_shrink = smo->work + REVIEW_CYCLES * (double)smo->n_active;
    return shrunk;
}
