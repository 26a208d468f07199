/* Stands in for the compiler's header, so that simd/avx512.c runs on a CPU without AVX-512. It has
 * the intrinsics that file uses, lane by lane. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* clang-format off */
typedef float __m256 __attribute__((vector_size(32), aligned(4), may_alias));
typedef float __m512 __attribute__((vector_size(64), aligned(4), may_alias));
typedef double __m512d __attribute__((vector_size(64), aligned(8), may_alias));
typedef int32_t ints_ps __attribute__((vector_size(64)));
typedef int64_t ints_pd __attribute__((vector_size(64)));
typedef uint8_t __mmask8;
enum { _CMP_LT_OQ = 17, _MM_HINT_T0 = 3 };

#define STAND_IN static __attribute__((noinline, unused))
#define EACH(v) for (int i = 0; i < (int)(sizeof v / sizeof v[0]); i++)
#define LANEWISE(V, name, parameters, lane) \
    STAND_IN V name parameters { V r = {0}; EACH(r) r[i] = lane; return r; }
#define ONLY(condition) ((condition) ? (void)0 : abort())

#define IN_BOTH_PRECISIONS(s, V, T, FMA) \
    LANEWISE(V, _mm512_loadu_##s, (const void *p), ((const T *)p)[i]) \
    LANEWISE(V, _mm512_set1_##s, (T x), x) \
    LANEWISE(V, _mm512_add_##s, (V a, V b), a[i] + b[i]) \
    LANEWISE(V, _mm512_sub_##s, (V a, V b), a[i] - b[i]) \
    LANEWISE(V, _mm512_mul_##s, (V a, V b), a[i] * b[i]) \
    LANEWISE(V, _mm512_div_##s, (V a, V b), a[i] / b[i]) \
    LANEWISE(V, _mm512_fmadd_##s, (V a, V b, V c), FMA(a[i], b[i], c[i])) \
    LANEWISE(V, _mm512_min_##s, (V a, V b), a[i] < b[i] ? a[i] : b[i]) \
    LANEWISE(V, _mm512_max_##s, (V a, V b), a[i] > b[i] ? a[i] : b[i]) \
    LANEWISE(V, _mm512_scalef_##s, (V a, V b), (T)(a[i] * exp2(floor(b[i])))) \
    /* Mode 9 keeps no fraction bits, rounds down and raises no exception. */ \
    LANEWISE(V, _mm512_reduce_##s, (V a, int mode), (ONLY(mode == 9), (T)(a[i] - floor(a[i])))) \
    STAND_IN V _mm512_and_##s(V a, V b) { return (V)((ints_##s)a & (ints_##s)b); } \
    STAND_IN V _mm512_andnot_##s(V a, V b) { return (V)(~(ints_##s)a & (ints_##s)b); } \
    STAND_IN V _mm512_or_##s(V a, V b) { return (V)((ints_##s)a | (ints_##s)b); } \
    STAND_IN V _mm512_permutex2var_##s(V a, ints_##s k, V b) { return __builtin_shuffle(a, b, k); } \
    STAND_IN void _mm512_storeu_##s(void *p, V v) { *(V *)p = v; } \
    STAND_IN T _mm512_reduce_max_##s(V v) { T r = v[0]; EACH(v) r = r > v[i] ? r : v[i]; return r; } \
    STAND_IN T _mm512_reduce_add_##s(V v) { T r = 0; EACH(v) r += v[i]; return r; }

IN_BOTH_PRECISIONS(ps, __m512, float, fmaf)
IN_BOTH_PRECISIONS(pd, __m512d, double, fma)

/* As wrong as the instruction may be. */
LANEWISE(__m512, _mm512_rcp14_ps, (__m512 a), (1 + 0x1p-14f) / a[i])
LANEWISE(__m512d, _mm512_rcp14_pd, (__m512d a), (1 + 0x1p-14) / a[i])
LANEWISE(__m512d, _mm512_cvtps_pd, (__m256 a), a[i])
LANEWISE(__m256, _mm512_cvtpd_ps, (__m512d a), (float)a[i])
LANEWISE(__m256, _mm256_loadu_ps, (const float *p), p[i])
LANEWISE(__m256, _mm256_maskz_loadu_ps, (__mmask8 k, const float *p), k >> i & 1 ? p[i] : 0)
LANEWISE(__m512d, _mm512_maskz_loadu_pd, (__mmask8 k, const double *p), k >> i & 1 ? p[i] : 0)
LANEWISE(__m512d, _mm512_maskz_mov_pd, (__mmask8 k, __m512d a), k >> i & 1 ? a[i] : 0)
STAND_IN void _mm256_storeu_ps(float *p, __m256 v) { *(__m256 *)p = v; }
STAND_IN void _mm512_mask_storeu_pd(double *p, __mmask8 k, __m512d v) { EACH(v) if (k >> i & 1) p[i] = v[i]; }

STAND_IN __mmask8 _mm512_cmp_pd_mask(__m512d a, __m512d b, int comparison) {
    ONLY(comparison == _CMP_LT_OQ);
    int bits = 0;
    EACH(a) bits |= (a[i] < b[i]) << i;
    return (__mmask8)bits;
}

typedef ints_ps __m512i;
typedef uint32_t unsigned_ps __attribute__((vector_size(64), aligned(4), may_alias));
#define UNSIGNED(a, operation, b) ((ints_ps)((unsigned_ps)(a) operation (unsigned_ps)(b)))
STAND_IN int _mm512_testn_epi32_mask(__m512i a, __m512i b) {
    int bits = 0;
    EACH(a) bits |= !(a[i] & b[i]) << i;
    return bits;
}

#define _mm512_loadu_si512(p) ((ints_ps)*(const unsigned_ps *)(p))
#define _mm512_storeu_si512(p, v) (*(unsigned_ps *)(p) = (unsigned_ps)(v))
#define _mm512_and_si512(a, b) ((a) & (b))
#define _mm512_or_si512(a, b) ((a) | (b))
#define _mm512_xor_si512(a, b) ((a) ^ (b))
#define _mm512_mullo_epi32(a, b) UNSIGNED(a, *, b)
#define _mm512_srli_epi32(a, n) UNSIGNED(a, >>, _mm512_set1_epi32(n))
#define _mm512_setr_epi32(...) ((ints_ps){__VA_ARGS__})
#define _mm512_setr_epi64(...) ((ints_pd){__VA_ARGS__})
#define _mm512_set1_epi32(x) ((ints_ps){0} + (x))
#define _mm512_set1_epi64(x) ((ints_pd){0} + (x))
#define _mm512_add_epi32(a, b) UNSIGNED(a, +, b)
#define _mm512_add_epi64(a, b) ((a) + (b))
#define _mm_prefetch(address, hint) __builtin_prefetch(address)

/* Or the including file would go on to ask GCC for real AVX-512 instructions. */
#undef __GNUC__
