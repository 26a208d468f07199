#include "text/decimal.h"

#include <stdio.h>
#include <stdlib.h>

/* No point halfway between two doubles has more significant digits than this. */
#define DECIDING_DIGITS 768

const double wm_powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

char *wm_put_integer(char *text, int64_t value) {
    char reversed[20];
    int count = 0;
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do reversed[count++] = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0) *text++ = '-';
    while (count) *text++ = reversed[--count];
    return text;
}

/* Digits and an exponent need no decimal point, so strtod reads them alike in every locale. */
static double library_value(char *digits, char *end, int64_t exponent) {
    *end++ = 'e';
    *wm_put_integer(end, wm_clip(exponent, -9999, 9999)) = '\0';
    return strtod(digits, NULL);
}

static bool has_exact_power(int64_t exponent) {
    return exponent >= -WM_EXACT_POWERS && exponent <= WM_EXACT_POWERS && FLT_EVAL_METHOD != 2;
}

/* (high + low) * 10^exponent as the result plus *rest, to about twice a double's precision. */
static double scale(double high, double low, int64_t exponent, double *rest) {
    double power = wm_powers_of_ten[exponent < 0 ? -exponent : exponent];
    if (exponent < 0) {
        double quotient = high / power;
        *rest = (fma(-quotient, power, high) + low) / power;
        return quotient;
    }
    double product = fma(high, power, 0.0); /* a plain product could be fused into later sums */
    *rest = fma(low, power, fma(high, power, -product));
    return product;
}

double wm_decimal_value(uint64_t digits, int64_t exponent) {
    if (has_exact_power(exponent)) {
        double high = (double)digits, low = (double)(int64_t)(digits - (uint64_t)high), rest;
        double value = scale(high, low, exponent, &rest);
        /* The true value lies between these two, so if they round alike, so does it. */
        double inner = value + rest * (1 - 0x1p-40), outer = value + rest * (1 + 0x1p-40);
        if (inner == outer) return inner;
    }
    char text[32];
    return library_value(text, wm_put_integer(text, (int64_t)digits), exponent);
}

double wm_long_decimal_value(const char *first, const char *last, int64_t exponent) {
    char text[DECIDING_DIGITS + 16];
    int count = 0;
    bool inexact = false;
    for (; first < last; first++) {
        if (*first == '.' || (count == 0 && *first == '0')) continue;
        if (count < DECIDING_DIGITS) {
            text[count++] = *first;
        } else {
            inexact |= *first != '0';
            exponent++;
        }
    }
    if (count <= 18) {
        uint64_t digits = 0;
        text[count] = '\0';
        wm_scan_digits(text, &digits);
        return wm_decimal_value(digits, exponent);
    }
    text[count++] = inexact ? '1' : '0'; /* a sticky digit, for rounding */
    return library_value(text, text + count, exponent - 1);
}

typedef struct {
    uint64_t digits;
    int64_t exponent;
} decimal;

/* A positive number rounded to `count` significant digits. Just below a power of ten, where log10
 * may round up, the result can have one digit fewer. */
static decimal round_to_digits(double size, int count) {
    decimal result = {0, (int64_t)floor(log10(size)) + 1 - count};
    if (count < 17 && has_exact_power(result.exponent)) {
        double rest, scaled = scale(size, 0.0, -result.exponent, &rest), whole = floor(scaled);
        result.digits = (uint64_t)((int64_t)whole + (int64_t)floor(scaled - whole + rest + 0.5));
        return result;
    }
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, size);
    const char *c = text;
    for (; *c != 'e'; c++) { /* skips the locale's decimal point */
        if (wm_is_digit(*c)) result.digits = result.digits * 10 + (uint64_t)(*c - '0');
    }
    wm_scan_integer(c + 1, &result.exponent);
    result.exponent -= count - 1;
    return result;
}

/* The fewest digits that read back as the same number. The search starts at 15 (6 for float32),
 * since a shorter result appears there with trailing zeros, and ends at 17, which always do. */
static decimal shortest(double size, bool float64) {
    decimal result;
    for (int count = float64 ? 15 : 6;; count++) {
        result = round_to_digits(size, count);
        if (count == 17) break;
        double back = wm_decimal_value(result.digits, result.exponent);
        if ((float64 ? back : (float)back) == size) break;
    }
    for (; result.digits % 10 == 0; result.digits /= 10) result.exponent++;
    return result;
}

static char *put_bytes(char *text, const char *bytes, int64_t count) {
    WM_COPY(text, bytes, count);
    return text + count;
}

char *wm_put_real(char *text, double value, bool float64) {
    if (signbit(value)) *text++ = '-';
    double size = fabs(value);
    if (size < 1e16 && size == (double)(int64_t)size) return wm_put_integer(text, (int64_t)size);

    decimal number = shortest(size, float64);
    char digits[20];
    int64_t count = wm_put_integer(digits, (int64_t)number.digits) - digits;
    int64_t point = count + number.exponent; /* digits before it */
    if (point <= 0 && point > -4)
        return put_bytes(put_bytes(text, "0.000", 2 - point), digits, count);
    int64_t whole = point > 0 && point < count ? point : 1;
    text = put_bytes(text, digits, whole);
    if (whole < count) text = put_bytes(put_bytes(text, ".", 1), digits + whole, count - whole);
    return whole == point ? text : wm_put_integer(put_bytes(text, "e", 1), point - 1);
}
