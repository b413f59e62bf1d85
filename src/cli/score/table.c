/* table.c: what the columns of a table of measurements mean. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/score/score.h"

typedef struct {
    int program, arguments, result, kernel, launch, measure, other;
} columns;

const char *hd_measure_name(hd_measure measure)
{
    static const char *const names[] = {[HD_MEASURE_CYCLES] = "cycles",
                                        [HD_MEASURE_WATTS] = "watts",
                                        [HD_MEASURE_INSTRUCTIONS] = "warp_instructions"};
    return names[measure];
}

static bool find_columns(const hd_score *score, columns *found, hd_error *err)
{
    const hd_csv *csv = &score->csv;
    const hd_score_request *request = &score->request;
    *found = (columns){.program = hd_csv_column(csv, "program"),
                       .arguments = hd_csv_column(csv, "arguments"),
                       .result = hd_csv_column(csv, "result"),
                       .kernel = hd_csv_column(csv, "kernel"),
                       .launch = hd_csv_column(csv, "launch"),
                       .other = HD_CSV_NO_COLUMN};
    return hd_csv_needed_column(csv, hd_measure_name(request->measure), &found->measure, err) &&
           (!request->against || hd_csv_needed_column(csv, request->against, &found->other, err));
}

/* Takes the rows that fail the condition out of the table. */
static bool keep_rows(hd_csv *csv, const char *condition, hd_error *err)
{
    const char *value = strchr(condition, '=') + 1;
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)(value - 1 - condition), condition);
    int column;
    if (!hd_csv_needed_column(csv, name, &column, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < csv->rows.count; i++)
        if (strcmp(hd_csv_cell(csv, &csv->rows.items[i], column), value) == 0)
            csv->rows.items[kept++] = csv->rows.items[i];
    csv->rows.count = kept;
    return kept || hd_fail(err, HD_ERR_ARGUMENT, "%s: --where %s leaves no row", csv->path,
                           HD_PRINTABLE(128, condition));
}

/* Appends each run of letters and digits after a '_'. Returns false if there is no room. */
static bool append_words(char *name, size_t size, const char *text)
{
    size_t length = strlen(name);
    for (const char *c = text; *c; c++) {
        if (!isalnum((unsigned char)*c))
            continue;
        if (length + 2 >= size)
            return false;
        if (c == text || !isalnum((unsigned char)c[-1]))
            name[length++] = '_';
        name[length++] = *c;
    }
    name[length] = 0;
    return true;
}

static bool name_result(const hd_csv *csv, const hd_csv_row *line, const columns *at,
                        hd_score_row *row, hd_error *err)
{
    static const char suffix[] = ".json";
    const size_t suffix_length = sizeof suffix - 1, room = sizeof row->result - suffix_length;
    bool given = *hd_csv_cell(csv, line, at->result);
    int column = given ? at->result : at->program;
    const char *name = hd_csv_cell(csv, line, column);
    size_t length = strlen(name);
    if (length > suffix_length && strcmp(name + length - suffix_length, suffix) == 0)
        length -= suffix_length;
    if (!length)
        return hd_csv_refuse(csv, line, column, "is empty", err);
    snprintf(row->result, room, "%.*s", (int)length, name);
    return (length < room &&
            (given || append_words(row->result, room, hd_csv_cell(csv, line, at->arguments)))) ||
           hd_csv_refuse(csv, line, column,
                         "makes too long a name for a file; give a short one in a column 'result'",
                         err);
}

/* Moves past the word, in either case, and the spaces after it. */
static bool skip_word(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*text, word, length) != 0 || isalpha((unsigned char)(*text)[length]))
        return false;
    *text += length + strspn(*text + length, " ");
    return true;
}

static bool skip_count(const char **text, size_t *count)
{
    size_t digits = strspn(*text, "0123456789");
    if (!digits || digits > 9)
        return false;
    *count = strtoul(*text, NULL, 10);
    *text += digits + strspn(*text + digits, " ");
    return true;
}

static bool choose_launches(const char *text, hd_score_row *row)
{
    if (!*text || skip_word(&text, "sum") || skip_word(&text, "all") || skip_word(&text, "only"))
        return true;
    row->choice = HD_LAUNCHES_MEAN;
    if (skip_word(&text, "mean") || skip_word(&text, "looped"))
        return true;
    row->choice = HD_LAUNCHES_ONE;
    bool named = skip_word(&text, "launch");
    if (!skip_count(&text, &row->launch))
        return false;
    if (!*text)
        return !named;
    if (!skip_word(&text, "of") || !skip_count(&text, &row->launches_in_run) || *text)
        return false;
    return --row->launch < row->launches_in_run;
}

static bool add_row(hd_score *score, const hd_csv_row *line, const columns *at, hd_error *err)
{
    const hd_csv *csv = &score->csv;
    hd_score_row row = {.kernel = hd_csv_cell(csv, line, at->kernel), .heddle = NAN};
    if (!*row.kernel || strcasecmp(row.kernel, "all") == 0)
        row.kernel = NULL;
    if (!hd_csv_number(csv, line, at->measure, &row.hardware, err))
        return false;
    if (isnan(row.hardware))
        return true;
    if (!choose_launches(hd_csv_cell(csv, line, at->launch), &row))
        return hd_csv_refuse(csv, line, at->launch,
                             "is not 'sum', 'mean', a launch's number from 0, or 'N of M' from 1",
                             err);
    return hd_csv_number(csv, line, at->other, &row.other, err) &&
           name_result(csv, line, at, &row, err) &&
           (HD_ARRAY_PUSH(&score->rows, row) || hd_out_of_memory(err));
}

bool hd_score_read_table(hd_score *score, const char *path, hd_error *err)
{
    hd_csv *csv = &score->csv;
    columns at;
    if (!hd_csv_read(csv, path, "program", err) || !find_columns(score, &at, err))
        return false;
    for (size_t i = 0; i < score->request.condition_count; i++)
        if (!keep_rows(csv, score->request.conditions[i], err))
            return false;
    for (size_t i = 0; i < csv->rows.count; i++)
        if (!add_row(score, &csv->rows.items[i], &at, err))
            return false;
    return score->rows.count || hd_fail(err, HD_ERR_ARGUMENT, "%s: no row has a figure for %s",
                                        path, hd_measure_name(score->request.measure));
}
