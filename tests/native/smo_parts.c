/* Shrinking and the choice of the working set, each on a gradient without a solver around it. */
#include "check.h"
#include "smo/shrinking.h"
#include "smo/working_set.h"

enum { ROWS = 2500, SLOTS = 256 };

static const wm_kernel RBF = {.kind = WM_RBF, .gamma = 2};

typedef struct fixture {
    dataset data;
    wm_source *source;
    wm_smo_problem problem;
    wm_arena arena;
    wm_gradient gradient;
    wm_working_set *set;
    wm_shrinking shrinking;
    wm_term *terms;
    int64_t cache_bytes;
    void (*check)(struct fixture *);
} fixture;

/* From the definitions, with none of the gradient's bookkeeping. */
static double true_residual(const fixture *f, int64_t index) {
    double residual = f->problem.targets[index];
    for (int64_t i = 0; i < ROWS; i++) {
        const double coefficient = wm_coefficient(&f->problem, i);
        if (coefficient != 0) residual -= coefficient * kernel_value(&RBF, &f->data, index, i);
    }
    return residual;
}

/* The variable's score if it is in I_up (side 1), or minus that if it is in I_low (side -1). */
static double violation_key(const fixture *f, int64_t v, int side) {
    const double bound = f->problem.bounds[v], value = f->problem.solution[v];
    const int64_t position = wm_position_of(&f->gradient, v);
    const bool can_move = side > 0 ? value < fmax(bound, 0) : value > fmin(bound, 0);
    if (!can_move || position >= f->gradient.n_active) return -INFINITY;
    return side * (f->gradient.residual[position] - copysign(f->problem.epsilon, bound));
}

static bool is_chosen(const wm_slots *slots, int64_t v) {
    int count = 0;
    for (int64_t s = 0; s < slots->n; s++) count += slots->variable[s] == v;
    CHECK(count <= 1);
    return count;
}

static void move_variable(fixture *f, int64_t v, double fraction) {
    wm_term move = wm_set_variable(&f->gradient, v, fraction * f->problem.bounds[v]);
    wm_apply_moves(&f->gradient, (wm_terms){&move, 1}, NULL);
}

static void check_slots(const fixture *f) {
    const wm_slots *slots = &f->set->slots;
    CHECK(0 < slots->n && slots->n <= SLOTS && slots->ends[0] % WM_PAD == 0);
    for (int64_t s = 0; s < slots->n; s++) {
        const int64_t v = slots->variable[s];
        const double bound = v < 0 ? 0 : f->problem.bounds[v];
        CHECK(slots->lower[s] == fmin(bound, 0) && slots->upper[s] == fmax(bound, 0));
        if (v < 0) continue;
        CHECK(is_chosen(slots, v) && wm_position_of(&f->gradient, v) < f->gradient.n_active);
        CHECK(wm_group_of(&f->problem, v) == (s >= slots->ends[0]));
        CHECK(slots->value[s] == f->problem.solution[v]);
        const double residual = true_residual(f, v / f->problem.width);
        CHECK_NEAR(slots->score[s], residual - copysign(f->problem.epsilon, bound), 1e-10);
    }
}

/* The worst violator on each side of each group gives m and M. Of the rows that are nearly as bad,
 * each must have a variable in the set. */
static void choose_and_check(fixture *f) {
    const wm_kkt kkt = wm_find_violators(f->set, &f->gradient);
    CHECK(wm_choose_working_set(f->set, &f->gradient));
    check_slots(f);
    double violation = 0;
    for (int group = 0; group < f->problem.n_groups; group++) {
        for (int side = -1; side <= 1; side += 2) {
            double ceiling = INFINITY;
            for (int rank = 0; rank < 10; rank++) {
                int64_t worst = -1;
                double key = -INFINITY;
                for (int64_t v = 0; v < wm_n_variables(&f->problem); v++) {
                    const double own = violation_key(f, v, side);
                    if (wm_group_of(&f->problem, v) != group || own >= ceiling) continue;
                    if (own > key) key = own, worst = v;
                }
                if (worst < 0) break;
                CHECK(rank > 0 || key == (side > 0 ? kkt.m[group] : -kkt.M[group]));
                const bool one_for_the_row = rank > 0 && f->problem.width > f->problem.n_groups;
                CHECK(is_chosen(&f->set->slots, worst) ||
                      (one_for_the_row && is_chosen(&f->set->slots, worst ^ 1)));
                ceiling = key;
            }
        }
        violation = fmax(kkt.m[group] - kkt.M[group], violation);
    }
    CHECK(kkt.violation == violation && violation > 0);
}

static void check_choice(fixture *f) {
    choose_and_check(f);

    /* Variables that a round left free stay for the next, although they are no longer the worst. */
    wm_slots *slots = &f->set->slots;
    int64_t freed[SLOTS], n_freed = 0;
    for (int64_t s = 0; s < slots->n; s += 8) {
        const int64_t v = slots->variable[s];
        if (v < 0 || (f->problem.width == 2 && f->problem.solution[v ^ 1] != 0)) continue;
        move_variable(f, freed[n_freed++] = v, 0.5);
        slots->value[s] = f->problem.solution[v];
    }
    choose_and_check(f);
    CHECK(n_freed > 10);
    for (int64_t i = 0; i < n_freed; i++) CHECK(is_chosen(slots, freed[i]));

    /* Only active rows are chosen, and all of them once they fit. */
    for (int64_t p = 0; p < ROWS; p++) f->shrinking.keys[p] = p % 2;
    wm_make_levels(&f->shrinking, &f->gradient, &(double){0}, 1, 1);
    choose_and_check(f);
    for (int64_t p = 0; p < ROWS / 2; p++) f->shrinking.keys[p] = p % 25;
    wm_make_levels(&f->shrinking, &f->gradient, &(double){0}, 1, 1);
    CHECK(f->gradient.n_active == ROWS / 50 && wm_all_fit(f->set, &f->gradient));
    choose_and_check(f);
    for (int64_t v = 0; v < wm_n_variables(&f->problem); v++) {
        CHECK(is_chosen(slots, v) == (wm_position_of(&f->gradient, v) < ROWS / 50));
    }
    CHECK(!wm_choose_working_set(f->set, &f->gradient)); /* its tile still serves */
}

static void check_active_rows(const fixture *f) {
    const wm_gradient *g = &f->gradient;
    for (int64_t p = 0; p < ROWS; p++) {
        CHECK(g->position[g->index[p]] == p && g->row[p] == g->index[p]);
        if (p < g->n_active) CHECK_NEAR(g->residual[p], true_residual(f, g->index[p]), 1e-10);
    }
}

/* The same few rows move each time, so that their cached values are used after being narrowed. */
static void move_active_rows(fixture *f) {
    for (int64_t p = 0; p < 12; p++) {
        move_variable(f, f->gradient.index[p] * f->problem.width, (draw() + 1) / 2);
    }
}

static void check_levels(fixture *f) {
    wm_gradient *g = &f->gradient;
    wm_shrinking *s = &f->shrinking;

    /* Few rows are needed, as few violate by much of this. Free ones stay, wherever they lie. */
    const wm_kkt kkt = {.violation = 750};
    g->products.repeated_cycles = INFINITY;
    CHECK(wm_shrink(s, g, &kkt) && s->n_levels >= 2);
    for (int64_t v = 0; v < wm_n_variables(&f->problem); v++) {
        if (wm_variable_is_free(&f->problem, v)) CHECK(wm_position_of(g, v) < g->n_active);
    }
    /* Levels come back in the order of their clearance, up to the jitter that breaks ties. */
    double nearer = -INFINITY;
    for (int64_t l = s->n_levels - 1, p = g->n_active; l >= 0; l--) {
        double furthest = nearer;
        for (; p < s->levels[l].end; p++) {
            CHECK(wm_clearance(g, &kkt, p) >= nearer - 0.01 * kkt.violation);
            furthest = fmax(wm_clearance(g, &kkt, p), furthest);
        }
        nearer = furthest;
    }
    while (s->n_levels) wm_restore_level(s, g);

    /* Keeping nearly all rows, or none, is not worth a level. */
    for (int64_t p = 0; p < ROWS; p++) s->keys[p] = (double)(p % 100);
    wm_make_levels(s, g, &(double){95}, 1, 1);
    wm_make_levels(s, g, &(double){-1}, 1, 1);
    CHECK(s->n_levels == 0 && wm_all_active(g));

    /* Levels made at different times each catch up with what they missed. */
    move_active_rows(f);
    for (int64_t p = 0; p < ROWS; p++) s->keys[p] = (double)(p < 12 ? 0 : p % 100);
    wm_make_levels(s, g, (double[]){19, 49}, 2, 1);
    CHECK(s->n_levels == 2 && g->n_active == ROWS / 5 && s->levels[1].end == ROWS / 2);
    move_active_rows(f);
    for (int64_t p = 0; p < g->n_active; p++) s->keys[p] = p >= 12 && p % 4;
    wm_make_levels(s, g, &(double){0}, 1, 1);
    CHECK(s->n_levels == 3 && !wm_restore_is_due(s, g, 1));
    while (s->n_levels) {
        move_active_rows(f);
        check_active_rows(f);
        f->problem.report.work.cycles += 1e12;
        CHECK(wm_restore_is_due(s, g, 1));
        wm_restore_level(s, g);
    }
    CHECK(wm_all_active(g));
    check_active_rows(f);
}

static void run_check(void *context, int64_t index, wm_worker *worker) {
    (void)index;
    fixture *f = context;
    wm_gradient *g = &f->gradient;
    wm_gradient_init(g, &f->arena, (wm_evaluator){f->source, worker}, &f->problem, f->cache_bytes);
    wm_working_set_init(f->set, &f->arena, wm_n_variables(&f->problem), SLOTS);
    wm_clear_working_set(f->set, &f->problem, false);
    wm_shrinking_init(&f->shrinking, &f->arena, ROWS);
    wm_assign_positions(g, &f->problem, false, true);
    wm_compute_gradient(g, wm_list_support(&f->problem, f->terms));
    f->check(f);
    wm_products_release(&g->products);
}

/* For a classifier, a regressor and a regressor with two sums, with a cache and without. */
static void for_each_problem(void (*check)(fixture *)) {
    for (int variant = 0; variant < 6; variant++) {
        const int width = variant % 3 ? 2 : 1;
        fixture f = {make_data(ROWS, 3, DENSE64), .cache_bytes = variant / 3 << 20, .check = check};
        double *targets = KEEP(double, ROWS), *bounds = KEEP(double, ROWS *width);
        double *solution = KEEP(double, ROWS *width);
        for (int64_t v = 0; v < ROWS * width; v++) {
            targets[v / width] = 40 * draw();
            bounds[v] = width == 1 ? f.data.signs[v] : v % 2 ? -1 : 1;
            solution[v] = v % 97 ? 0 : bounds[v] * (v % 3 ? 1 : 0.25);
        }
        f.problem = (wm_smo_problem){.n_rows = ROWS,
                                     .width = width,
                                     .n_groups = variant % 3 == 2 ? 2 : 1,
                                     .rows = f.data.all,
                                     .targets = targets,
                                     .bounds = bounds,
                                     .solution = solution,
                                     .epsilon = variant % 3 == 1 ? 0.3 : 0};
        f.set = KEEP(wm_working_set, 1);
        f.terms = KEEP(wm_term, ROWS);
        const wm_control control = {2, INFINITY};
        CHECK(wm_computed_source(&f.data.X, &RBF, &control, &f.source) == WM_OK);
        CHECK(wm_run_tasks(&control, 1, 1, run_check, &f) == WM_OK);
        wm_source_free(f.source);
        wm_arena_free(&f.arena);
        release();
    }
}

void check_working_set(void) { for_each_problem(check_choice); }

void check_shrinking(void) { for_each_problem(check_levels); }
