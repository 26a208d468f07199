/* The primitives of simd/table.h for AVX2 with FMA. */
#include "simd/simd.h"
#ifdef WM_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma")
#endif

/* Adding 2^mantissa bits + bias leaves floor(t)'s biased exponent in the lowest bits. */
WM_INLINE __m256 scale_f32(__m256 p, __m256 t) {
    const __m256 biased = _mm256_add_ps(_mm256_floor_ps(t), _mm256_set1_ps(0x1p23f + 127));
    return _mm256_mul_ps(p,
                         _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(biased), 23)));
}

WM_INLINE __m256d scale_f64(__m256d p, __m256d t) {
    const __m256d biased = _mm256_add_pd(_mm256_floor_pd(t), _mm256_set1_pd(0x1p52 + 1023));
    return _mm256_mul_pd(p,
                         _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(biased), 52)));
}

/* Negating a number's bits negates its exponent, and is within 6% of its reciprocal. */
WM_INLINE __m256d recip_f64(__m256d x) {
    const __m256i offset = _mm256_set1_epi64x(0x7fde623822fc16e6);
    return _mm256_castsi256_pd(_mm256_sub_epi64(offset, _mm256_castpd_si256(x)));
}

WM_INLINE float largest_f32(__m256 v) {
    __m128 x = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    x = _mm_max_ps(x, _mm_movehl_ps(x, x));
    return _mm_cvtss_f32(_mm_max_ss(x, _mm_movehdup_ps(x)));
}

WM_INLINE double largest_f64(__m256d v) {
    const __m128d x = _mm_max_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd(v, 1));
    return _mm_cvtsd_f64(_mm_max_sd(x, _mm_unpackhi_pd(x, x)));
}

WM_INLINE double v_total(__m256d v) {
    const __m128d x = _mm_add_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd(v, 1));
    return _mm_cvtsd_f64(_mm_add_sd(x, _mm_unpackhi_pd(x, x)));
}

/* A masked store is very slow on AMD's processors. */
WM_INLINE void v_store_part(double *p, int64_t n, __m256d v) {
    const __m128d low = _mm256_castpd256_pd128(v);
    if (n >= 2) _mm_storeu_pd(p, low);
    if (n & 1) _mm_store_sd(p + n - 1, n == 1 ? low : _mm256_extractf128_pd(v, 1));
}

#define ISA avx2
#define vec PICK(__m256, __m256d)
#define LANES PICK(8, 4)
#define STRIP_VECTORS 2
#define INTRINSIC(name) PICK(_mm256_##name##_ps, _mm256_##name##_pd)
#define FIRST_64(n) _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), _mm256_setr_epi64x(0, 1, 2, 3))
#define FIRST_32(n) _mm_cmpgt_epi32(_mm_set1_epi32((int)(n)), _mm_setr_epi32(0, 1, 2, 3))

#define v_load INTRINSIC(loadu)
#define v_store INTRINSIC(storeu)
#define v_set INTRINSIC(set1)
#define v_add INTRINSIC(add)
#define v_sub INTRINSIC(sub)
#define v_mul INTRINSIC(mul)
#define v_div INTRINSIC(div)
#define v_fma INTRINSIC(fmadd)
#define v_min INTRINSIC(min)
#define v_max INTRINSIC(max)
#define v_abs(x) INTRINSIC(andnot)(v_set(-0.0f), x)
#define v_recip(x) PICK(_mm256_rcp_ps, recip_f64)(x)
#define v_fraction(t) v_sub(t, PICK(_mm256_floor_ps(t), _mm256_floor_pd(t)))
#define v_scale PICK(scale_f32, scale_f64)
#define v_tag(v, mask, bits) INTRINSIC(or)(INTRINSIC(and)(v, mask), bits)
#define ZIP(a, b, halves)                                                                          \
    INTRINSIC(permute2f128)(INTRINSIC(unpacklo)(a, b), INTRINSIC(unpackhi)(a, b), halves)
#define v_zip_low(a, b) ZIP(a, b, 0x20)
#define v_zip_high(a, b) ZIP(a, b, 0x31)
#define v_largest PICK(largest_f32, largest_f64)
#define prefetch_line(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)

#define v_where_less(a, b, x) _mm256_and_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ), x)
#define v_less_bits(a, b) _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ))
#define v_widen(p) _mm256_cvtps_pd(_mm_loadu_ps(p))
#define v_narrow(p, v) _mm_storeu_ps(p, _mm256_cvtpd_ps(v))
#define v_load_part(p, n) _mm256_maskload_pd(p, FIRST_64(n))
#define v_widen_part(p, n) _mm256_cvtps_pd(_mm_maskload_ps(p, FIRST_32(n)))

#define ivec __m256i
#define i_load(p) _mm256_loadu_si256((const __m256i *)(p))
#define i_store(p, v) _mm256_storeu_si256((__m256i *)(p), v)
#define i_set(x) _mm256_set1_epi32((int)(x))
#define i_and _mm256_and_si256
#define i_or _mm256_or_si256
#define i_xor _mm256_xor_si256
#define i_add _mm256_add_epi32
#define i_mul _mm256_mullo_epi32
#define i_shift_right _mm256_srli_epi32
#define i_zero_bits(v) _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(v, i_set(0))))
#define ONES_BY_NIBBLE _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4)
#define LOW_ONES(v)                                                                                \
    _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(ONES_BY_NIBBLE), i_and(v, i_set(0x0f0f0f0f)))
#define i_byte_counts(v) i_add(LOW_ONES(v), LOW_ONES(i_shift_right(v, 4)))

#include "simd/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
