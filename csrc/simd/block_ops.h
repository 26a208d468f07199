/* Template: one wm_block_ops, in the precision that PICK selects. */
#include "simd/kernel_ops.h"
#include "simd/product_ops.h"
#include "simd/smo_ops.h"
#include "simd/transform_ops.h"

static const wm_block_ops NAME(blocks) = {
    .lanes = LANES,
    .strip = STRIP_VECTORS * LANES,
    .bit_strip = BIT_STRIP,
    .product = NAME(product),
    .sparse_product = NAME(sparse_product),
    .count_bits = NAME(count_bits),
    .apply_kernel = NAME(apply_kernel),
    .transpose = NAME(transpose),
    .step_and_pick = NAME(step_and_pick),
    .pick_partner = NAME(pick_partner),
};

#undef VARIANT
