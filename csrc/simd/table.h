/* Instantiates every template and defines the table wm_simd_<ISA>.
 *
 * The including file defines ISA and these primitives. PICK(a, b) is a in the float32 pass and b in
 * the float64 one, `real` is the element type, and pointers need no alignment.
 *
 *   vec, LANES, STRIP_VECTORS   the vector type, its length, and vectors across a register tile
 *   v_load v_store v_set v_add v_sub v_mul v_div v_abs v_fma(a, b, c) = a * b + c
 *   v_min(a, b) v_max(a, b)     NaN if b is
 *   v_recip                     may be off by a few percent
 *   v_fraction(t)               t - floor(t)
 *   v_scale(p, t)               p * 2^floor(t), for a t that keeps the power a normal number
 *   v_tag(v, mask, bits)        (v & mask) | bits
 *   v_zip_low(a, b) v_zip_high  a[0], b[0], a[1], b[1] ... from the first halves, or the second
 *   v_largest                   the largest lane
 *   prefetch_line(address)
 * and, for float64 only:
 *   v_total                     the sum of the lanes
 *   v_where_less(a, b, x)       x where a < b, else 0
 *   v_less_bits(a, b)           an integer with bit i set where a < b in lane i
 *   v_widen(floats) v_narrow(floats, v)
 *   v_load_part v_widen_part(p, n) v_store_part(p, n, v)    the first n < LANES lanes; others are 0
 * and, for as many unsigned 32-bit integers as there are float32 lanes:
 *   ivec i_load i_store i_set i_and i_or i_xor i_add i_mul i_shift_right(v, constant)
 *   i_zero_bits(v)              an integer with bit i set where lane i is 0
 *   i_byte_counts(v)            the number of ones in each byte; only if an instruction helps
 */
#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE_(a) #a
#define QUOTE(a) QUOTE_(a)
#define NAME(name) JOIN(name, VARIANT)
#define real PICK(float, double)

#define PICK(for_float32, for_float64) for_float32
#define VARIANT f32
#include "simd/block_ops.h"

#include "simd/plane_ops.h"
#undef PICK

#define PICK(for_float32, for_float64) for_float64
#define VARIANT f64
#include "simd/block_ops.h"

#include "simd/loss_ops.h"

#define VARIANT dense32
#define VALUE float
#include "simd/dense_ops.h"
#define VARIANT dense64
#define VALUE double
#include "simd/dense_ops.h"

#define VARIANT narrow32
#define VALUE float
#define INDEX int32_t
#include "simd/sparse_ops.h"
#define VARIANT narrow64
#define VALUE double
#define INDEX int32_t
#include "simd/sparse_ops.h"
#define VARIANT wide32
#define VALUE float
#define INDEX int64_t
#include "simd/sparse_ops.h"
#define VARIANT wide64
#define VALUE double
#define INDEX int64_t
#include "simd/sparse_ops.h"

static void prefetch(const void *address) { prefetch_line(address); }

const wm_simd_table JOIN(wm_simd, ISA) = {
    .name = QUOTE(ISA),
    .rows = {{&rows_dense32, &rows_dense64},
             {&rows_narrow32, &rows_narrow64},
             {&rows_wide32, &rows_wide64}},
    .blocks = {&blocks_f32, &blocks_f64},
    .losses = &loss_ops,
    .transforms = {&transforms_f32, &transforms_f64},
    .planes = &plane_ops,
    .prefetch = prefetch,
};
