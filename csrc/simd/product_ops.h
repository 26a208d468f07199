/* Template: matrix products on register tiles (Goto and van de Geijn, 2008), and transposes.
 * An entry's terms are added in the same order whatever tile it falls in. */

WM_INLINE vec NAME(add_term)(const wm_product_mode mode, vec x, vec z, vec sum) {
    const vec apart = v_sub(x, z);
    switch (mode) {
    case WM_SET_DISTANCES: return v_fma(apart, apart, sum);
    case WM_SET_L1_DISTANCES: return v_add(v_abs(apart), sum);
    case WM_SET_MINIMA: return v_add(v_min(x, z), sum);
    default: return v_fma(x, z, sum);
    }
}

/* Terms first .. last - 1. Calls with constant n_rows, n_vectors and mode unroll. */
WM_INLINE void NAME(tile_run)(const wm_product *p, int64_t row, const real *right, real *out,
                              int64_t first, int64_t last, const int n_rows, const int n_vectors,
                              const wm_product_mode mode) {
    const int64_t left_step = p->left_step, right_step = p->right_step;
    const real *left[WM_TILE_ROWS];
    vec sums[WM_TILE_ROWS][STRIP_VECTORS];
    WM_UNROLL
    for (int r = 0; r < n_rows; r++) {
        left[r] = p->left[row + r];
        WM_UNROLL
        for (int v = 0; v < n_vectors; v++) sums[r][v] = v_set(0);
    }
    right += first * right_step;
    for (int64_t k = first * left_step, end = last * left_step; k < end;
         k += left_step, right += right_step) {
        vec columns[STRIP_VECTORS];
        WM_UNROLL
        for (int v = 0; v < n_vectors; v++) columns[v] = v_load(right + v * LANES);
        WM_UNROLL
        for (int r = 0; r < n_rows; r++) {
            const vec x = v_set(left[r][k]);
            WM_UNROLL
            for (int v = 0; v < n_vectors; v++)
                sums[r][v] = NAME(add_term)(mode, x, columns[v], sums[r][v]);
        }
    }
    const bool add = p->mode == WM_ADD_PRODUCTS || first > 0;
    const int64_t out_stride = p->out_stride;
    WM_UNROLL
    for (int r = 0; r < n_rows; r++) {
        WM_UNROLL
        for (int v = 0; v < n_vectors; v++) {
            real *to = out + r * out_stride + v * LANES;
            v_store(to, add ? v_add(v_load(to), sums[r][v]) : sums[r][v]);
        }
    }
}

WM_INLINE void NAME(tile)(const wm_product *p, int64_t row, const real *right, real *out,
                          const int n_rows, const int n_vectors, const wm_product_mode mode) {
    int64_t first = 0;
    do {
        NAME(tile_run)(p, row, right, out, first, wm_min(first + WM_SUM_RUN, p->depth), n_rows,
                       n_vectors, mode);
    } while ((first += WM_SUM_RUN) < p->depth);
}

WM_INLINE void NAME(strip)(const wm_product *p, const real *right, real *out, const int n_vectors,
                           const wm_product_mode mode) {
    int64_t r = 0;
    for (; r + WM_TILE_ROWS <= p->n_rows; r += WM_TILE_ROWS) {
        NAME(tile)(p, r, right, out + r * p->out_stride, WM_TILE_ROWS, n_vectors, mode);
    }
    for (; r < p->n_rows; r++) NAME(tile)(p, r, right, out + r * p->out_stride, 1, n_vectors, mode);
}

WM_INLINE void NAME(strips)(const wm_product *p, const wm_product_mode mode) {
    const real *right = p->right;
    for (int64_t j = 0; j < p->width; j += STRIP_VECTORS * LANES, right += p->strip_stride) {
        real *out = (real *)p->out + j;
        switch (wm_min((p->width - j) / LANES, STRIP_VECTORS)) {
        case 1: NAME(strip)(p, right, out, 1, mode); break;
#if STRIP_VECTORS == 4
        case 2: NAME(strip)(p, right, out, 2, mode); break;
        case 3: NAME(strip)(p, right, out, 3, mode); break;
#endif
        default: NAME(strip)(p, right, out, STRIP_VECTORS, mode);
        }
    }
}

static void NAME(product)(const wm_product *p) {
    if (p->mode == WM_SET_DISTANCES) NAME(strips)(p, WM_SET_DISTANCES);
    else if (p->mode == WM_SET_L1_DISTANCES) NAME(strips)(p, WM_SET_L1_DISTANCES);
    else if (p->mode == WM_SET_MINIMA) NAME(strips)(p, WM_SET_MINIMA);
    else NAME(strips)(p, WM_SET_PRODUCTS);
}

WM_INLINE void NAME(sparse_strip)(const wm_sparse_product *p, int64_t column, const int n_vectors,
                                  const bool overlaps) {
    const int64_t pitch = wm_min(p->width, WM_SPARSE_VECTORS * LANES), *slots = p->slots;
    const real *values = p->values;
    const real *right = (const real *)p->right + column / pitch * pitch * p->depth + column % pitch;
    real *out = (real *)p->out + column;
    for (int64_t r = 0, e = 0; r < p->n_rows; r++, out += p->width) {
        vec sums[WM_SPARSE_VECTORS];
        WM_UNROLL
        for (int v = 0; v < n_vectors; v++) sums[v] = v_set(0);
        for (const int64_t end = p->ends[r]; e < end; e++) {
            const real *line = right + slots[e] * pitch;
            const vec x = v_set(values[e]), sign = v_set(values[e] < 0 ? -1 : 1);
            /* The overlap is the size of z when that is clipped to lie between 0 and x. */
            const vec low = v_min(x, v_set(0)), high = v_max(x, v_set(0));
            WM_UNROLL
            for (int v = 0; v < n_vectors; v++) {
                const vec z = v_load(line + v * LANES);
                sums[v] = overlaps ? v_fma(sign, v_max(low, v_min(high, z)), sums[v])
                                   : v_fma(x, z, sums[v]);
            }
        }
        WM_UNROLL
        for (int v = 0; v < n_vectors; v++) v_store(out + v * LANES, sums[v]);
    }
}

WM_INLINE void NAME(sparse_strips)(const wm_sparse_product *p, const bool overlaps) {
    int64_t j = 0;
    for (; j + WM_SPARSE_VECTORS * LANES <= p->width; j += WM_SPARSE_VECTORS * LANES)
        NAME(sparse_strip)(p, j, WM_SPARSE_VECTORS, overlaps);
    for (; j + 4 * LANES <= p->width; j += 4 * LANES) NAME(sparse_strip)(p, j, 4, overlaps);
    for (; j + 2 * LANES <= p->width; j += 2 * LANES) NAME(sparse_strip)(p, j, 2, overlaps);
    for (; j < p->width; j += LANES) NAME(sparse_strip)(p, j, 1, overlaps);
}

static void NAME(sparse_product)(const wm_sparse_product *p) {
    if (p->overlaps) NAME(sparse_strips)(p, true);
    else NAME(sparse_strips)(p, false);
}

#define BIT_VECTORS 4
#define BIT_STRIP ((int64_t)(BIT_VECTORS * sizeof(ivec)))

/* Each byte of a vector is a counter, which is emptied before it can carry into the next. */
static void NAME(count_bits)(const wm_sparse_product *p) {
    for (int64_t j = 0; j < p->width; j += BIT_STRIP) {
        const uint32_t *right = (const uint32_t *)p->right + j / 4 * p->depth;
        const int64_t n = wm_min(BIT_STRIP, p->width - j);
        for (int64_t r = 0, e = 0; r < p->n_rows; r++) {
            real *restrict out = (real *)p->out + r * p->width + j;
            for (bool first = true; first || e < p->ends[r]; first = false) {
                ivec sums[BIT_VECTORS] = {0};
                for (const int64_t end = wm_min(e + UINT8_MAX, p->ends[r]); e < end; e++) {
                    const uint32_t *line = right + p->slots[e] * (BIT_STRIP / 4);
                    WM_UNROLL
                    for (int v = 0; v < BIT_VECTORS; v++)
                        sums[v] = i_add(sums[v], i_load(line + v * (sizeof(ivec) / 4)));
                }
                uint32_t words[BIT_STRIP / 4];
                WM_UNROLL
                for (int v = 0; v < BIT_VECTORS; v++)
                    i_store(words + v * (sizeof(ivec) / 4), sums[v]);
                const uint8_t *counts = (const uint8_t *)words;
                for (int64_t k = 0; k < n; k++) out[k] = (first ? 0 : out[k]) + (real)counts[k];
            }
        }
    }
}

/* Zipping the first half of the vectors with the second, log2(LANES) times, transposes them. */
WM_INLINE void NAME(transpose_square)(const void *const *from, void *const *to, int64_t r,
                                      int64_t k) {
    vec x[LANES], zipped[LANES + 1];
    WM_UNROLL
    for (int i = 0; i < LANES; i++) x[i] = v_load((const real *)from[r + i] + k);
    WM_UNROLL
    for (int done = 1; done < LANES; done *= 2) {
        WM_UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = v_zip_low(x[i], x[i + LANES / 2]);
            zipped[2 * i + 1] = v_zip_high(x[i], x[i + LANES / 2]);
        }
        WM_UNROLL
        for (int i = 0; i < LANES; i++) x[i] = zipped[i];
    }
    WM_UNROLL
    for (int i = 0; i < LANES; i++) v_store((real *)to[k + i] + r, x[i]);
}

static void NAME(transpose)(const void *const *from, int64_t n_from, void *const *to,
                            int64_t n_to) {
    const int64_t whole_from = n_from / LANES * LANES, whole_to = n_to / LANES * LANES;
    for (int64_t k = 0; k < whole_to; k += LANES) {
        for (int64_t r = 0; r < whole_from; r += LANES) NAME(transpose_square)(from, to, r, k);
    }
    for (int64_t k = whole_from < n_from ? 0 : whole_to; k < n_to; k++) {
        for (int64_t r = k < whole_to ? whole_from : 0; r < n_from; r++) {
            ((real *)to[k])[r] = ((const real *)from[r])[k];
        }
    }
}
