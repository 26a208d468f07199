/* The primitives of simd/table.h in portable C: vectors of one lane. */
#include "simd/simd.h"

typedef union {
    float value;
    uint32_t bits;
} pun_f32;

typedef union {
    double value;
    uint64_t bits;
} pun_f64;

/* floor() is a library call on old CPUs. A NaN gives some integer, and survives in the fraction. */
WM_INLINE int whole_part(double t) { return (int)(wm_fmax(t, -1000) + 1000) - 1000; }

#define ISA generic
#define vec real
#define LANES 1
#define STRIP_VECTORS 4
#define PUN PICK(pun_f32, pun_f64)
#define BITS_OF(x) ((PUN){.value = (x)}.bits)
#define FROM_BITS(x) ((PUN){.bits = (x)}.value)

#define v_load(p) (*(p))
#define v_store(p, v) (*(p) = (v))
#define v_set(x) ((real)(x))
#define v_add(a, b) ((a) + (b))
#define v_sub(a, b) ((a) - (b))
#define v_mul(a, b) ((a) * (b))
#define v_div(a, b) ((a) / (b))
#define v_fma(a, b, c) ((a) * (b) + (c))
#define v_min(a, b) ((a) < (b) ? (a) : (b))
#define v_max(a, b) ((a) > (b) ? (a) : (b))
#define v_abs PICK(fabsf, fabs)
#define v_recip(x) (1 / (x))
#define v_fraction(t) ((t) - (real)whole_part(t))
#define v_scale(p, t)                                                                              \
    ((p) * FROM_BITS(PICK((uint32_t)(whole_part(t) + 127) << 23, (uint64_t)(whole_part(t) + 1023)  \
                                                                     << 52)))
#define v_tag(v, mask, bits) FROM_BITS((BITS_OF(v) & BITS_OF(mask)) | BITS_OF(bits))
#define v_zip_low(a, b) (a)
#define v_zip_high(a, b) (b)
#define v_largest(v) (v)
#ifdef __GNUC__
#define prefetch_line __builtin_prefetch
#else
#define prefetch_line(address) ((void)(address))
#endif

#define v_total(v) (v)
#define v_where_less(a, b, x) ((a) < (b) ? (x) : 0)
#define v_less_bits(a, b) ((a) < (b))
#define v_widen(p) ((double)*(p))
#define v_narrow(p, v) (*(p) = (float)(v))
/* With one lane, a part is empty. */
#define v_load_part(p, n) 0.0
#define v_widen_part(p, n) 0.0
#define v_store_part(p, n, v) ((void)(v))

#define ivec uint32_t
#define i_load v_load
#define i_store v_store
#define i_set(x) ((uint32_t)(x))
#define i_and(a, b) ((a) & (b))
#define i_or(a, b) ((a) | (b))
#define i_xor(a, b) ((a) ^ (b))
#define i_add v_add
#define i_mul v_mul
#define i_shift_right(v, n) ((v) >> (n))
#define i_zero_bits(v) ((v) == 0)

#include "simd/table.h"
