/* csv.c: splitting a table into cells, and reading its numbers. */
#include "cli/score/csv.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define DIGITS "0123456789"

enum { MOST_COLUMNS = 1024, NUMBER_BYTES = 48 };

typedef struct {
    const char *in;
    char *out;
    int line;
} cursor;

static char *read_file(const char *path, hd_error *err)
{
    size_t most = (size_t)HD_CSV_MOST_MIB << 20;
    FILE *file = fopen(path, "rb");
    char *text = file ? malloc(most + 1) : NULL;
    size_t size = text ? fread(text, 1, most + 1, file) : 0;
    const char *fault = !text || ferror(file) ? strerror(errno) : NULL;
    if (file)
        fclose(file);
    if (!text || fault) {
        hd_error_set(err, HD_ERR_HOST, "cannot read %s: %s", path, fault);
    } else if (size > most) {
        hd_error_set(err, HD_ERR_ARGUMENT, "%s: a table may hold %d MiB", path, HD_CSV_MOST_MIB);
    } else if (memchr(text, 0, size)) {
        hd_error_set(err, HD_ERR_ARGUMENT, "%s is not text in UTF-8; save it as CSV in UTF-8",
                     path);
    } else {
        text[size] = 0;
        return text;
    }
    free(text);
    return NULL;
}

/* The bytes of the space, tab or no-break space that text starts with. */
static size_t space_at(const char *text, char separator)
{
    if (*text == ' ' || (*text == '\t' && separator != '\t'))
        return 1;
    return strncmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

static const char *after_spaces(const char *text, char separator)
{
    while (space_at(text, separator))
        text += space_at(text, separator);
    return text;
}

static bool ends_cell(char c, char separator)
{
    return !c || c == separator || c == '\n' || c == '\r';
}

/* Returns false if the quote is not closed. */
static bool copy_quoted(cursor *at)
{
    for (at->in++; *at->in; at->in++) {
        if (*at->in == '"' && *++at->in != '"')
            return true;
        at->line += *at->in == '\n';
        *at->out++ = *at->in;
    }
    return false;
}

/* Returns NULL if its quotes are wrong. */
static const char *split_cell(cursor *at, char separator)
{
    char *cell = at->out;
    at->in = after_spaces(at->in, separator);
    if (*at->in == '"') {
        if (!copy_quoted(at))
            return NULL;
        at->in = after_spaces(at->in, separator);
        if (!ends_cell(*at->in, separator))
            return NULL;
    }
    while (!ends_cell(*at->in, separator))
        *at->out++ = *at->in++;
    *at->out++ = 0;
    cell += after_spaces(cell, 0) - cell;
    char *end = cell;
    for (const char *next = cell; *next; next = after_spaces(end, 0))
        end += next + 1 - end;
    *end = 0;
    return cell;
}

static void skip_line(cursor *at)
{
    at->in += strcspn(at->in, "\r\n");
    at->in += *at->in == '\r';
    at->in += *at->in == '\n';
    at->line++;
}

/* The row's count leaves out the empty cells at its end. */
static bool split_row(hd_csv *csv, cursor *at, hd_csv_row *row, hd_error *err)
{
    *row = (hd_csv_row){.first = csv->cells.count, .line = at->line};
    for (size_t count = 1; *at->in != '#' || count > 1; count++, at->in++) {
        const char *cell = split_cell(at, csv->separator);
        if (!cell)
            return hd_fail(err, HD_ERR_ARGUMENT,
                           "%s:%d: cell %zu opens with a quote, and does not end with one",
                           csv->path, row->line, count);
        if (count > MOST_COLUMNS)
            return hd_fail(err, HD_ERR_ARGUMENT, "%s:%d: a table may have %d columns", csv->path,
                           row->line, MOST_COLUMNS);
        if (!HD_ARRAY_PUSH(&csv->cells, cell))
            return hd_out_of_memory(err);
        row->count = *cell ? count : row->count;
        if (*at->in != csv->separator)
            break;
    }
    skip_line(at);
    return true;
}

static int name_letter(char c)
{
    return c == ' ' || c == '-' ? '_' : tolower((unsigned char)c);
}

int hd_csv_column(const hd_csv *csv, const char *name)
{
    for (int column = 0; column < (int)csv->header.count; column++) {
        const char *cell = hd_csv_cell(csv, &csv->header, column);
        size_t same = 0;
        while (cell[same] && name_letter(cell[same]) == name_letter(name[same]))
            same++;
        if (!cell[same] && !name[same])
            return column;
    }
    return HD_CSV_NO_COLUMN;
}

bool hd_csv_needed_column(const hd_csv *csv, const char *name, int *column, hd_error *err)
{
    *column = hd_csv_column(csv, name);
    return *column != HD_CSV_NO_COLUMN ||
           hd_fail(err, HD_ERR_ARGUMENT, "%s:%d: no column is called '%s'", csv->path,
                   csv->header.line, HD_PRINTABLE(64, name));
}

/* Tries each line with each separator, and leaves the cursor after the header. */
static bool find_header(hd_csv *csv, cursor *at, const char *key, hd_error *err)
{
    for (; *at->in; skip_line(at)) {
        for (const char *separator = ",;\t"; *separator; separator++) {
            cursor trial = *at;
            csv->separator = *separator;
            csv->cells.count = 0;
            if (split_row(csv, &trial, &csv->header, NULL) && csv->header.count > 1 &&
                hd_csv_column(csv, key) != HD_CSV_NO_COLUMN) {
                *at = trial;
                return true;
            }
        }
    }
    return hd_fail(err, HD_ERR_ARGUMENT,
                   "%s has no header: no line names the columns, with '%s' among them", csv->path,
                   key);
}

static bool split_table(hd_csv *csv, cursor at, const char *key, hd_error *err)
{
    if (!find_header(csv, &at, key, err))
        return false;
    for (int column = 0; column < (int)csv->header.count; column++) {
        const char *name = hd_csv_cell(csv, &csv->header, column);
        if (*name && hd_csv_column(csv, name) != column)
            return hd_fail(err, HD_ERR_ARGUMENT, "%s:%d: two columns are called '%s'", csv->path,
                           csv->header.line, HD_PRINTABLE(64, name));
    }
    for (hd_csv_row row; *at.in;) {
        if (!split_row(csv, &at, &row, err))
            return false;
        if (row.count > csv->header.count)
            return hd_fail(err, HD_ERR_ARGUMENT,
                           "%s:%d: %zu cells under %zu columns; put quotes around a cell that "
                           "holds the separator",
                           csv->path, row.line, row.count, csv->header.count);
        if (row.count && !HD_ARRAY_PUSH(&csv->rows, row))
            return hd_out_of_memory(err);
    }
    return true;
}

bool hd_csv_read(hd_csv *csv, const char *path, const char *key, hd_error *err)
{
    *csv = (hd_csv){.path = path};
    char *text = read_file(path, err);
    if (!text)
        return false;
    const char *start = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    csv->text = malloc(strlen(start) + 1);
    bool ok = csv->text ? split_table(csv, (cursor){start, csv->text, 1}, key, err)
                        : hd_out_of_memory(err);
    free(text);
    return ok;
}

void hd_csv_release(hd_csv *csv)
{
    free(csv->text);
    free(csv->cells.items);
    free(csv->rows.items);
}

const char *hd_csv_cell(const hd_csv *csv, const hd_csv_row *row, int column)
{
    return column >= 0 && (size_t)column < row->count ? csv->cells.items[row->first + column] : "";
}

bool hd_csv_refuse(const hd_csv *csv, const hd_csv_row *row, int column, const char *cause,
                   hd_error *err)
{
    return hd_fail(err, HD_ERR_ARGUMENT, "%s:%d: %s '%s' %s", csv->path, row->line,
                   HD_PRINTABLE(64, hd_csv_cell(csv, &csv->header, column)),
                   HD_PRINTABLE(64, hd_csv_cell(csv, row, column)), cause);
}

/* Reads digits with `point` before any fraction, and `group` or a space between thousands.
 * Returns NaN if the text is not written so. */
static double number_with(const char *text, char point, char group)
{
    char plain[NUMBER_BYTES];
    if (strlen(text) >= sizeof plain)
        return NAN;
    text += *text == '+';
    size_t digits = strspn(text, DIGITS);
    bool grouped = digits >= 1 && digits <= 3 && *text != '0';
    char *end = stpncpy(plain, text, digits);
    for (text += digits; grouped; text += 3) {
        size_t mark = *text == group || *text == '\'' ? 1 : space_at(text, '\t');
        if (!mark || strspn(text + mark, DIGITS) != 3)
            break;
        text += mark;
        end = stpncpy(end, text, 3);
    }
    if (*text == point) {
        *end++ = '.';
        text++;
    }
    if (text[strspn(text, DIGITS "eE+-")])
        return NAN;
    memcpy(end, text, strlen(text) + 1);
    double number = strtod(plain, &end);
    return *end ? NAN : number;
}

bool hd_csv_number(const hd_csv *csv, const hd_csv_row *row, int column, double *number,
                   hd_error *err)
{
    const char *text = hd_csv_cell(csv, row, column);
    *number = NAN;
    if (!*text)
        return true;
    double with_point = number_with(text, '.', ',');
    double with_comma = csv->separator == ',' ? NAN : number_with(text, ',', '.');
    if (!isnan(with_point) && !isnan(with_comma) && with_point != with_comma)
        return hd_csv_refuse(
            csv, row, column,
            "can be read two ways; do not group thousands, or add a fourth decimal", err);
    *number = isnan(with_point) ? with_comma : with_point;
    return (isfinite(*number) && *number > 0) ||
           hd_csv_refuse(csv, row, column, "is not a number above zero, written as 1234.5", err);
}
