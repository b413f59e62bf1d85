/* results.c: Heddle's figure for each row, from the JSON that its runs wrote. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cli/result_file.h"
#include "cli/score/score.h"

enum { MOST_MIB = 1024 };

typedef struct {
    const char *start;
    size_t length;
} span;

/* The function's own name in a C++ symbol: no namespace, template arguments or parameters. */
static span name_in_symbol(const char *symbol)
{
    span name = {symbol, strlen(symbol)};
    if (strncmp(symbol, "_Z", 2) != 0)
        return name;
    const char *end = symbol + name.length;
    bool nested = symbol[2] == 'N';
    for (const char *at = symbol + 2 + nested;; at = name.start + name.length) {
        at += *at == 'L';
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (!isdigit((unsigned char)*at) || length > (size_t)(end - start))
            return name;
        name = (span){start, length};
        if (!nested)
            return name;
    }
}

/* The same in a declaration, as profilers print it: "void space::name<float>(int)". */
static span name_in_declaration(const char *text)
{
    const char *end = text + strcspn(text, "(<");
    while (end > text && end[-1] == ' ')
        end--;
    const char *start = end;
    while (start > text && start[-1] != ' ' && start[-1] != ':')
        start--;
    return (span){start, end - start};
}

static bool is_of_kernel(const json_t *launch, const char *kernel)
{
    const char *symbol = hd_json_text(launch, "name");
    if (!kernel || strcmp(symbol, kernel) == 0)
        return true;
    span has = name_in_symbol(symbol), wanted = name_in_declaration(kernel);
    return has.length == wanted.length && memcmp(has.start, wanted.start, has.length) == 0;
}

static const char *fault_of(const json_t *launch, hd_measure measure)
{
    const char *timing = hd_json_text(launch, "timing");
    if (json_is_false(json_object_get(launch, "finished")))
        return "a launch did not finish";
    if (measure == HD_MEASURE_CYCLES && strcmp(timing, "untimed") == 0)
        return "a launch was not timed";
    if (measure == HD_MEASURE_WATTS && !json_object_get(launch, "power"))
        return "a launch has no watts: it must be timed, with power.enabled=true";
    return NULL;
}

/* Returns the fault, or NULL. Watts are a mean over the launches' time. */
static const char *measure_row(hd_score_row *row, hd_measure measure, const json_t *launches)
{
    size_t count = json_array_size(launches);
    if (row->launches_in_run && row->launches_in_run != count)
        return "the run has another number of launches";
    double sum = 0, cycles = 0, chosen = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *launch = json_array_get(launches, i);
        if ((row->choice == HD_LAUNCHES_ONE && i != row->launch) ||
            !is_of_kernel(launch, row->kernel))
            continue;
        const char *fault = fault_of(launch, measure);
        if (fault)
            return fault;
        chosen++;
        cycles += hd_json_number(launch, "cycles");
        sum += measure == HD_MEASURE_WATTS
                   ? hd_json_number(json_object_get(launch, "power"), "watts") *
                         hd_json_number(launch, "cycles")
                   : hd_json_number(launch, hd_measure_name(measure));
    }
    if (!chosen)
        return "the run has no such launch";
    if (!(sum > 0) || !isfinite(sum))
        return "the run has no such figure";
    row->heddle = measure == HD_MEASURE_WATTS       ? sum / cycles
                  : row->choice == HD_LAUNCHES_MEAN ? sum / chosen
                                                    : sum;
    return NULL;
}

/* Leaves *document NULL if there is no such file. */
static bool load(const char *folder, const char *name, json_t **document, hd_error *err)
{
    char path[PATH_MAX + NAME_MAX + sizeof "/.json"];
    snprintf(path, sizeof path, "%s/%s.json", folder, name);
    struct stat about;
    if (stat(path, &about) != 0)
        return errno == ENOENT ||
               hd_fail(err, HD_ERR_HOST, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode) || about.st_size > (off_t)MOST_MIB << 20)
        return hd_fail(err, HD_ERR_ARGUMENT, "%s: a result must be a file of at most %d MiB", path,
                       MOST_MIB);
    *document = hd_read_result(path, err);
    return *document != NULL;
}

bool hd_score_read_results(hd_score *score, const char *folder, hd_error *err)
{
    struct stat about;
    if (stat(folder, &about) != 0 || !S_ISDIR(about.st_mode))
        return hd_fail(err, HD_ERR_ARGUMENT, "%s is not a folder", folder);
    json_t *document = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < score->rows.count; i++) {
        hd_score_row *row = &score->rows.items[i];
        if (i == 0 || strcmp(row->result, row[-1].result) != 0) {
            json_decref(document);
            document = NULL;
            ok = load(folder, row->result, &document, err);
        }
        row->fault = ok && document ? measure_row(row, score->request.measure,
                                                  json_object_get(document, "kernels"))
                                    : "there is no such file in the folder";
    }
    json_decref(document);
    return ok;
}
