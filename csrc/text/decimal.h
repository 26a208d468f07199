/* Exact conversion between decimal text and doubles, whatever the locale. */
#ifndef WM_DECIMAL_H
#define WM_DECIMAL_H

#include "base/common.h"

#define WM_EXACT_POWERS 22
extern const double wm_powers_of_ten[WM_EXACT_POWERS + 1];

/* The double nearest to digits * 10^exponent. */
double wm_decimal_value(uint64_t digits, int64_t exponent);
/* The same for any number of digits in [first, last), among which a point is skipped. */
double wm_long_decimal_value(const char *first, const char *last, int64_t exponent);
/* These return the end of what they wrote: at most 20 and 24 bytes. A real is finite, and reads
 * back as the same float64 or float32. */
char *wm_put_integer(char *text, int64_t value);
char *wm_put_real(char *text, double value, bool float64);

WM_INLINE bool wm_is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* Appends a run of digits to *number, which wraps past 19 of them. */
WM_INLINE const char *wm_scan_digits(const char *text, uint64_t *number) {
    uint64_t sum = *number;
    while (wm_is_digit(*text)) sum = sum * 10 + (uint64_t)(*text++ - '0');
    *number = sum;
    return text;
}

/* Reads an integer, and returns its end, or NULL if there is none. It saturates at INT64_MAX. */
WM_INLINE const char *wm_scan_integer(const char *text, int64_t *value) {
    bool negative = *text == '-';
    const char *first = text + (negative || *text == '+');
    uint64_t size = 0;
    text = wm_scan_digits(first, &size);
    if (text == first) return NULL;
    while (text - first > 19 && *first == '0') first++;
    if (text - first > 19 || size > INT64_MAX) size = INT64_MAX;
    *value = negative ? -(int64_t)size : (int64_t)size;
    return text;
}

/* Reads a real number, and returns its end, or NULL if there is none. Overflow gives infinity. */
WM_INLINE const char *wm_scan_real(const char *text, double *value) {
    bool negative = *text == '-';
    const char *first = text + (negative | (*text == '+'));
    uint64_t digits = 0;
    const char *last = wm_scan_digits(first, &digits);
    int64_t count = last - first, exponent = 0;
    if (*last == '.') {
        const char *fraction = last + 1;
        last = wm_scan_digits(fraction, &digits);
        exponent = fraction - last;
        count -= exponent;
    }
    if (count == 0) return NULL;
    text = last;
    if (*text == 'e' || *text == 'E') {
        int64_t power;
        if (!(text = wm_scan_integer(text + 1, &power))) return NULL;
        exponent += wm_clip(power, -INT64_MAX / 2, INT64_MAX / 2);
    }
    double size;
    if (count <= 15 && exponent <= 0 && exponent >= -WM_EXACT_POWERS && FLT_EVAL_METHOD != 2) {
        /* Both operands are exact, so the one division rounds correctly (Clinger, 1990). */
        size = (double)(int64_t)digits / wm_powers_of_ten[-exponent];
    } else {
        size = count <= 18 ? wm_decimal_value(digits, exponent)
                           : wm_long_decimal_value(first, last, exponent);
    }
    *value = copysign(size, -(int)negative);
    return text;
}

#endif
