/* Chooses the instruction set from what the CPU offers and the operating system preserves. */
#include "simd/simd.h"

const wm_simd_table *wm_simd = &wm_simd_generic;

#ifdef WM_X86
#ifdef _MSC_VER
#include <intrin.h>
static void read_cpuid(int leaf, unsigned *r) { __cpuidex((int *)r, leaf, 0); }
static uint64_t saved_registers(void) { return _xgetbv(0); }
#else
#include <cpuid.h>
static void read_cpuid(int leaf, unsigned *r) { __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]); }
static uint64_t saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static bool has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

static int list_vector_tables(const wm_simd_table **tables) {
    const unsigned fma = 1u << 12, osxsave = 1u << 27, avx = 1u << 28;
    const unsigned avx2 = 1u << 5, avx512f = 1u << 16, avx512dq = 1u << 17, avx512vl = 1u << 31;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned highest[4], basic[4], extended[4];
    read_cpuid(0, highest);
    read_cpuid(1, basic);
    if (highest[0] < 7 || !has_all(basic[2], fma | osxsave | avx)) return 0;
    read_cpuid(7, extended);
    const uint64_t saved = saved_registers();
    int n = 0;
    if (has_all(extended[1], avx512f | avx512dq | avx512vl) && has_all(saved, zmm_state)) {
        tables[n++] = &wm_simd_avx512;
    }
    if (has_all(extended[1], avx2) && has_all(saved, ymm_state)) tables[n++] = &wm_simd_avx2;
    return n;
}
#elif defined(WM_ARM)
static int list_vector_tables(const wm_simd_table **tables) {
    tables[0] = &wm_simd_neon;
    return 1;
}
#else
static int list_vector_tables(const wm_simd_table **tables) {
    (void)tables;
    return 0;
}
#endif

static const wm_simd_table *available(int index) {
    const wm_simd_table *tables[3];
    int n = list_vector_tables(tables);
    tables[n++] = &wm_simd_generic;
    return 0 <= index && index < n ? tables[index] : NULL;
}

const char *wm_available_isa(int index) { return available(index) ? available(index)->name : NULL; }

const char *wm_isa_name(void) { return wm_simd->name; }

bool wm_select_isa(const char *name) {
    const wm_simd_table *table;
    for (int i = 0; (table = available(i)); i++) {
        if (!name || strcmp(name, table->name) == 0) {
            wm_simd = table;
            return true;
        }
    }
    return false;
}
