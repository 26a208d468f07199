// device.h's primitives and a little of CUDA on a CPU, so that the kernels compile as plain C++.
// emulator.cpp runs them. This header is kept light, as every program of kernels compiles it anew.
#include <stddef.h>

#define KERNEL(threads, blocks) static void
#define INLINE static inline
#define SUBROUTINE static
#define __shared__ static
#define SIZED_AT_LAUNCH(type, name) type *name = (type *)launch_memory

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct alignas(8) float2 {
    float x, y;
};
struct Index {
    unsigned x, y;
};
extern Index threadIdx, blockIdx, gridDim;
extern uint4 *launch_memory;

int __syncthreads_or(int vote);
INLINE void __syncthreads() { __syncthreads_or(0); }

// Posts a lane's bytes, waits for the warp, and returns all that the warp posted, by lane.
struct alignas(16) Post {
    char bytes[48];
};
const Post *exchange(const void *bytes, size_t size);

template <class T> INLINE T from_lane(T value, int lane) {
    return *(const T *)&exchange(&value, sizeof value)[lane];
}
int warp_max(int value);
void add_products(float (&c)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0,
                  unsigned b1);

void start_copy(uint4 *to, const uint4 *from);
void close_copies();
void land_copies(int still_open);
template <int STILL_OPEN> INLINE void await_copies() { land_copies(STILL_OPEN); }

#define BOTH_WIDTHS(name)                                                                          \
    INLINE double name(double x) { return __builtin_##name(x); }                                   \
    INLINE float name(float x) { return __builtin_##name##f(x); }
BOTH_WIDTHS(fabs)
BOTH_WIDTHS(exp2)
BOTH_WIDTHS(tanh)
template <class T> INLINE T fmax(T a, T b) { return a > b || b != b ? a : b; }
template <class T> INLINE T fmin(T a, T b) { return a < b || b != b ? a : b; }
INLINE int max(int a, int b) { return a > b ? a : b; }
INLINE int min(int a, int b) { return a < b ? a : b; }
#define copysign __builtin_copysign
#define fabsf __builtin_fabsf
#define fmaf(a, b, c) (float)((double)(a) * (b) + (c))
#define ldexpf __builtin_ldexpf
#define rintf __builtin_rintf
#define tanhf __builtin_tanhf

INLINE float quick_exp2(float x) { return exp2(x); }
INLINE float quick_inverse(float x) { return 1 / x; }
INLINE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
INLINE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
INLINE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// `shape` is the grid's x and y, the block's threads, its bytes, and whether to run backwards.
bool launch(void (*body)(void **), void **arguments, const int *shape);

template <int...> struct Places {};
template <class... A, int... I>
INLINE void call(void (*kernel)(A...), void **arguments, Places<I...>) {
    kernel(*(A *)arguments[I]...);
}
template <class... A> INLINE void call(void (*kernel)(A...), void **arguments) {
    call(kernel, arguments, Places<__integer_pack(sizeof...(A))...>{});
}
template <class... A> INLINE const char *signature(void (*)(A...)) { return __PRETTY_FUNCTION__; }
template <class... A> INLINE const int *sizes(void (*)(A...)) {
    static const int each[] = {sizeof(A)..., 0};
    return each;
}

#define EXPORT(name, threads)                                                                      \
    extern "C" bool run_##name(const int *shape, void **arguments) {                               \
        return launch([](void **given) { call(name, given); }, arguments, shape);                  \
    }                                                                                              \
    extern "C" const int *sizes_##name() { return sizes(name); }                                   \
    extern "C" const char *signature_##name() { return signature(name); }                          \
    extern "C" int threads_##name() { return threads; }
