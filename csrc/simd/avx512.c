/* The primitives of simd/table.h for AVX-512 F, DQ and VL. */
#include "simd/simd.h"
#ifdef WM_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,fma"))),             \
                             apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx512f,avx512dq,avx512vl,fma")
#endif

#define ISA avx512
#define vec PICK(__m512, __m512d)
#define LANES PICK(16, 8)
#define STRIP_VECTORS 4
#define INTRINSIC(name) PICK(_mm512_##name##_ps, _mm512_##name##_pd)
#define FIRST(n) ((__mmask8)((1u << (n)) - 1))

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
#define v_recip INTRINSIC(rcp14)
#define v_fraction(t) PICK(_mm512_reduce_ps(t, 9), _mm512_reduce_pd(t, 9))
#define v_scale INTRINSIC(scalef)
#define v_tag(v, mask, bits) INTRINSIC(or)(INTRINSIC(and)(v, mask), bits)
#define ZIP_32(i)                                                                                  \
    _mm512_add_epi32(_mm512_set1_epi32(i),                                                         \
                     _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23))
#define ZIP_64(i)                                                                                  \
    _mm512_add_epi64(_mm512_set1_epi64(i), _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11))
#define v_zip_low(a, b) INTRINSIC(permutex2var)(a, PICK(ZIP_32, ZIP_64)(0), b)
#define v_zip_high(a, b) INTRINSIC(permutex2var)(a, PICK(ZIP_32, ZIP_64)(LANES / 2), b)
#define v_largest INTRINSIC(reduce_max)
#define prefetch_line(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)

#define v_total _mm512_reduce_add_pd
#define v_where_less(a, b, x) _mm512_maskz_mov_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), x)
#define v_less_bits(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
#define v_widen(p) _mm512_cvtps_pd(_mm256_loadu_ps(p))
#define v_narrow(p, v) _mm256_storeu_ps(p, _mm512_cvtpd_ps(v))
#define v_load_part(p, n) _mm512_maskz_loadu_pd(FIRST(n), p)
#define v_widen_part(p, n) _mm512_cvtps_pd(_mm256_maskz_loadu_ps(FIRST(n), p))
#define v_store_part(p, n, v) _mm512_mask_storeu_pd(p, FIRST(n), v)

#define ivec __m512i
#define i_load _mm512_loadu_si512
#define i_store _mm512_storeu_si512
#define i_set(x) _mm512_set1_epi32((int)(x))
#define i_and _mm512_and_si512
#define i_or _mm512_or_si512
#define i_xor _mm512_xor_si512
#define i_add _mm512_add_epi32
#define i_mul _mm512_mullo_epi32
#define i_shift_right _mm512_srli_epi32
#define i_zero_bits(v) _mm512_testn_epi32_mask(v, v)

#include "simd/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
