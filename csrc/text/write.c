/* The svmlight writer. Its lines are those of read.c. */
#include "text/decimal.h"

static char *put_pair(char *text, int64_t index, double value, bool float64) {
    *text++ = ' ';
    text = wm_put_integer(text, index);
    *text++ = ':';
    return wm_put_real(text, value, float64);
}

int64_t wm_write_text(const wm_text_rows *rows, const wm_text_style *style, char *text) {
    char *at = text;
    int64_t label = 0, entry = 0;
    for (int64_t i = 0; i < rows->n_rows; i++) {
        const char *line = at;
        for (; label < rows->label_ends[i]; label++) {
            if (at > line) *at++ = style->separator;
            at = wm_put_real(at, rows->labels[label], true);
        }
        if (rows->queries) {
            memcpy(at, " qid:", 5);
            at = wm_put_integer(at + 5, rows->queries[i]);
        }
        for (; entry < rows->row_ends[i]; entry++) {
            int64_t index = rows->columns[entry] + style->first_index;
            at = put_pair(at, index, rows->values[entry], style->float64);
        }
        /* Readers skip a blank line, which would lose the row. */
        if (at == line) at = put_pair(at, style->first_index, 0.0, true);
        *at++ = '\n';
    }
    return at - text;
}
