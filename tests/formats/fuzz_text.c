/* A libFuzzer target: whatever the reader accepts must be written and read back unchanged. Every
 * buffer has exactly the size that widemargin.h asks for. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "widemargin.h"

static wm_text_rows new_rows(size_t length, bool queries) {
    const size_t size = length / 2 * sizeof(int64_t);
    return (wm_text_rows){.label_ends = malloc(size),
                          .row_ends = malloc(size),
                          .queries = queries ? malloc(size) : NULL,
                          .labels = malloc(size),
                          .columns = malloc(size),
                          .values = malloc(size)};
}

static void free_rows(wm_text_rows *rows) {
    free(rows->label_ends), free(rows->row_ends), free(rows->queries);
    free(rows->labels), free(rows->columns), free(rows->values);
}

static void check_round_trip(const wm_text_rows *rows, const wm_text_style *style) {
    const int64_t n = rows->n_rows, n_labels = rows->label_ends[n - 1];
    const int64_t n_values = rows->row_ends[n - 1];
    char *text = malloc(WM_TEXT_ITEM * (n + n_labels + n_values));
    const int64_t length = wm_write_text(rows, style, text);
    wm_text_rows again = new_rows(length, rows->queries);
    assert(wm_read_text(text, length, style, &again).fault == WM_TEXT_OK);
    assert(again.n_rows == n && again.row_ends[n - 1] == n_values);
    assert(memcmp(again.labels, rows->labels, n_labels * sizeof(double)) == 0);
    for (int64_t k = 0; k < n_values; k++) {
        assert(again.columns[k] == rows->columns[k] && again.values[k] == rows->values[k]);
    }
    free(text);
    free_rows(&again);
}

/* The first byte chooses the style. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length == 0) return 0;
    const uint8_t bits = data[0];
    const wm_text_style style = {.first_index = bits & 1,
                                 .last_index = bits & 2 ? 99 : INT64_MAX - 1,
                                 .min_labels = (bits & 4) != 0,
                                 .max_labels = bits & 8 ? 1 : INT64_MAX - 1,
                                 .separator = bits & 16 ? ' ' : ',',
                                 .float64 = (bits & 32) == 0};
    char *text = memcpy(malloc(length), data + 1, length - 1);
    text[length - 1] = bits & 64 ? '\r' : '\n';
    wm_text_rows rows = new_rows(length, bits & 128);
    const wm_text_report report = wm_read_text(text, length, &style, &rows);
    assert(report.offset >= 0 && report.offset <= (int64_t)length);
    if (!report.fault && rows.n_rows && style.float64) check_round_trip(&rows, &style);
    free(text);
    free_rows(&rows);
    return 0;
}
