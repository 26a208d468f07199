/* Template: gathers one storage format's functions into its wm_row_ops. */
static const wm_row_ops NAME(rows) = {
    .dot = NAME(dot),
    .add_to = NAME(add_to),
    .add_squares_to = NAME(add_squares_to),
    .norm2 = NAME(norm2),
    .multiply = NAME(multiply),
    .combine = NAME(combine),
    .densify = NAME(densify),
    .unpack = NAME(unpack),
    .prefetch = NAME(prefetch),
    .prefetch_entries = NAME(prefetch_entries),
};

#undef VARIANT
#undef VALUE
#undef INDEX
