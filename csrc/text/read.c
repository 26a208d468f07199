/* The svmlight reader. A line is
 *
 *     [label[,label...]] [qid:integer] [index:value...] [# comment]
 *
 * The text ends in a line break, which stops every scan, so no loop needs to know its length. */
#include "text/decimal.h"

/* The smallest magnitude that rounds to infinity in float32. */
#define FLOAT32_OVERFLOW 0x1.ffffffp127

typedef struct {
    const wm_text_style *style;
    wm_text_rows *rows;
    const char *at; /* after a fault, the word that caused it */
    int64_t n_labels, n_values;
} reader;

WM_INLINE bool is_blank(char c) { return c == ' ' || c == '\t'; }
WM_INLINE bool is_break(char c) { return c == '\n' || c == '\r'; }
WM_INLINE bool ends_row(char c) { return is_break(c) || c == '#'; }
WM_INLINE bool ends_word(char c) { return is_blank(c) || ends_row(c); }

WM_INLINE const char *skip_blanks(const char *text) {
    while (is_blank(*text)) text++;
    return text;
}

/* The end of the prefix, or NULL if the text does not start with it. */
WM_INLINE const char *after(const char *text, const char *prefix) {
    while (*prefix) {
        if (*text++ != *prefix++) return NULL;
    }
    return text;
}

static bool is_label(const char *word) {
    const char *c = word;
    while (!ends_word(*c) && *c != ':') c++;
    return c > word && *c != ':';
}

static wm_text_fault read_labels(reader *r) {
    const wm_text_style *style = r->style;
    int64_t count = 0;
    for (bool more = is_label(r->at); more; count++) {
        double label;
        const char *end = wm_scan_real(r->at, &label);
        if (!end || !isfinite(label)) return WM_TEXT_BAD_LABEL;
        bool comma = *end == ',' && style->separator == ',';
        if (!comma && !ends_word(*end)) return WM_TEXT_BAD_LABEL;
        if (count + comma >= style->max_labels) return WM_TEXT_MANY_LABELS;
        r->rows->labels[r->n_labels++] = label;
        r->at = skip_blanks(end + comma);
        more = (comma || style->separator == ' ') && is_label(r->at);
    }
    return count < style->min_labels ? WM_TEXT_FEW_LABELS : WM_TEXT_OK;
}

static wm_text_fault read_query(reader *r) {
    int64_t query, *queries = r->rows->queries;
    const char *end = after(r->at, "qid:");
    if (!end) return queries ? WM_TEXT_NO_QUERY : WM_TEXT_OK;
    end = wm_scan_integer(end, &query);
    if (!end || !ends_word(*end)) return WM_TEXT_BAD_QUERY;
    if (queries && (query == INT64_MAX || query == -INT64_MAX)) return WM_TEXT_BAD_QUERY;
    if (queries) queries[r->rows->n_rows] = query;
    r->at = skip_blanks(end);
    return WM_TEXT_OK;
}

static wm_text_fault read_pairs(reader *r) {
    const wm_text_style style = *r->style;
    const double overflow = style.float64 ? INFINITY : FLOAT32_OVERFLOW;
    int64_t *columns = r->rows->columns, count = r->n_values, previous = style.first_index - 1;
    double *values = r->rows->values;
    const char *text = r->at;
    while (!ends_row(*text)) {
        int64_t index;
        double value;
        r->at = text;
        text = wm_scan_integer(text, &index);
        if (!text || *text != ':') return WM_TEXT_BAD_PAIR;
        if (index <= previous)
            return index < style.first_index ? WM_TEXT_LOW_INDEX : WM_TEXT_UNSORTED;
        if (index > style.last_index) return WM_TEXT_HIGH_INDEX;
        text = wm_scan_real(skip_blanks(text + 1), &value); /* LIBSVM takes padded values */
        if (!text || !ends_word(*text)) return WM_TEXT_BAD_VALUE;
        if (fabs(value) >= overflow) return WM_TEXT_HUGE_VALUE;
        columns[count] = index - style.first_index;
        values[count++] = value;
        previous = index;
        text = skip_blanks(text);
    }
    r->at = text;
    r->n_values = count;
    return WM_TEXT_OK;
}

static wm_text_fault read_line(reader *r) {
    const char *marked = after(r->at, "\xEF\xBB\xBF"); /* a byte-order mark, even after cat */
    r->at = skip_blanks(marked ? marked : r->at);
    if (!ends_row(*r->at)) {
        wm_text_fault fault;
        if ((fault = read_labels(r)) || (fault = read_query(r)) || (fault = read_pairs(r)))
            return fault;
        r->rows->label_ends[r->rows->n_rows] = r->n_labels;
        r->rows->row_ends[r->rows->n_rows++] = r->n_values;
    }
    while (!is_break(*r->at)) r->at++;
    return WM_TEXT_OK;
}

wm_text_report wm_read_text(const char *text, int64_t length, const wm_text_style *style,
                            wm_text_rows *rows) {
    reader r = {style, rows, text, 0, 0};
    wm_text_report report = {WM_TEXT_OK, 0, 0};
    const char *end = text + length;
    rows->n_rows = 0;
    while (r.at < end && !(report.fault = read_line(&r))) {
        r.at += end - r.at > 1 && after(r.at, "\r\n") ? 2 : 1;
        report.lines++;
    }
    report.offset = r.at - text;
    return report;
}
