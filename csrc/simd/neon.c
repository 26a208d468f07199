/* The primitives of simd/table.h for 64-bit Arm, where NEON is always present. */
#include "simd/simd.h"
#ifdef WM_ARM
#include <arm_neon.h>

WM_INLINE float32x4_t scale_f32(float32x4_t p, float32x4_t t) {
    const int32x4_t biased = vaddq_s32(vcvtmq_s32_f32(t), vdupq_n_s32(127));
    return vmulq_f32(p, vreinterpretq_f32_s32(vshlq_n_s32(biased, 23)));
}

WM_INLINE float64x2_t scale_f64(float64x2_t p, float64x2_t t) {
    const int64x2_t biased = vaddq_s64(vcvtmq_s64_f64(t), vdupq_n_s64(1023));
    return vmulq_f64(p, vreinterpretq_f64_s64(vshlq_n_s64(biased, 52)));
}

static const uint64_t lane_bits[2] = {1, 2};
static const uint32_t narrow_lane_bits[4] = {1, 2, 4, 8};

#define ISA neon
#define vec PICK(float32x4_t, float64x2_t)
#define LANES PICK(4, 2)
#define STRIP_VECTORS 4
#define INTRINSIC(name) PICK(name##_f32, name##_f64)

#define v_load(p) PICK(vld1q_f32(p), vld1q_f64(p))
#define v_store(p, v) PICK(vst1q_f32(p, v), vst1q_f64(p, v))
#define v_set INTRINSIC(vdupq_n)
#define v_add INTRINSIC(vaddq)
#define v_sub INTRINSIC(vsubq)
#define v_mul INTRINSIC(vmulq)
#define v_div INTRINSIC(vdivq)
#define v_fma(a, b, c) INTRINSIC(vfmaq)(c, a, b)
#define v_min INTRINSIC(vminq)
#define v_max INTRINSIC(vmaxq)
#define v_abs INTRINSIC(vabsq)
#define v_recip INTRINSIC(vrecpeq)
#define v_fraction(t) v_sub(t, INTRINSIC(vrndmq)(t))
#define v_scale INTRINSIC(scale)
#define v_tag(v, mask, bits)                                                                       \
    INTRINSIC(vbslq)(PICK(vreinterpretq_u32_f32, vreinterpretq_u64_f64)(mask), v, bits)
#define v_zip_low INTRINSIC(vzip1q)
#define v_zip_high INTRINSIC(vzip2q)
#define v_largest INTRINSIC(vmaxvq)
#ifdef _MSC_VER
#include <intrin.h>
#define prefetch_line __prefetch
#else
#define prefetch_line __builtin_prefetch
#endif

#define v_total vaddvq_f64
#define v_where_less(a, b, x) vbslq_f64(vcltq_f64(a, b), x, v_set(0))
#define v_less_bits(a, b) vaddvq_u64(vandq_u64(vcltq_f64(a, b), vld1q_u64(lane_bits)))
#define v_widen(p) vcvt_f64_f32(vld1_f32(p))
#define v_narrow(p, v) vst1_f32(p, vcvt_f32_f64(v))
/* With two lanes, a part is the first one. */
#define v_load_part(p, n) vsetq_lane_f64(*(p), v_set(0), 0)
#define v_widen_part v_load_part
#define v_store_part(p, n, v) (*(p) = vgetq_lane_f64(v, 0))

#define ivec uint32x4_t
#define i_load(p) vld1q_u32(p)
#define i_store(p, v) vst1q_u32(p, v)
#define i_set vdupq_n_u32
#define i_and vandq_u32
#define i_or vorrq_u32
#define i_xor veorq_u32
#define i_add vaddq_u32
#define i_mul vmulq_u32
#define i_shift_right(v, n) vshrq_n_u32(v, n)
#define i_zero_bits(v) vaddvq_u32(vandq_u32(vceqzq_u32(v), vld1q_u32(narrow_lane_bits)))
#define i_byte_counts(v) vreinterpretq_u32_u8(vcntq_u8(vreinterpretq_u8_u32(v)))

#include "simd/table.h"
#endif
