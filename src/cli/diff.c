/* diff.c: `heddle diff`: what changed between two results. The host's part of them is left out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/result_file.h"

enum { EXIT_DIFFERENT = 1, SHOWN_KERNELS = 8, SHOWN_COUNTERS = 6, NAME_BYTES = 200 };

typedef struct {
    bool all;
} own_options;

/* A member that differs. */
typedef struct {
    const char *name;
    double weight; /* the heavier come first */
    size_t order;
} change;

typedef HD_ARRAY(change) changes;

/* ---- Printing */

static void spell(const json_t *value, char *text, size_t size)
{
    double number = json_number_value(value);
    if (json_is_number(value))
        snprintf(text, size, number == floor(number) ? "%.0f" : "%.6g", number);
    else if (json_is_string(value))
        hd_printable(text, size, json_string_value(value));
    else if (json_is_boolean(value))
        snprintf(text, size, "%s", json_is_true(value) ? "true" : "false");
    else
        snprintf(text, size, "%s", value ? "..." : "-");
}

static void print_row(int indent, const char *name, const json_t *a, const json_t *b)
{
    enum { NAME_COLUMNS = 34 };
    char first[NAME_BYTES], second[NAME_BYTES];
    spell(a, first, sizeof first);
    spell(b, second, sizeof second);
    printf("%*s%-*s %14s %14s", indent, "", NAME_COLUMNS - indent, HD_PRINTABLE(NAME_BYTES, name),
           first, second);
    if (json_is_number(b) && json_number_value(a) != 0) {
        double percent = 100 * (json_number_value(b) / json_number_value(a) - 1);
        printf(fabs(percent) < 100 ? " %+9.3g%%" : " %+9.0f%%", percent);
    }
    putchar('\n');
}

static bool is_same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

/* Prints each plain member that differs, under its path. */
static void print_members(const char *prefix, json_t *a, json_t *b)
{
    json_t *const both[] = {a, b};
    for (int side = 0; side < 2; side++) {
        for (void *at = json_object_iter(both[side]); at;
             at = json_object_iter_next(both[side], at)) {
            const char *key = json_object_iter_key(at);
            json_t *first = json_object_get(a, key), *second = json_object_get(b, key);
            if ((side && first) || is_same(first, second))
                continue;
            char name[NAME_BYTES];
            bool nests = json_is_object(first) || json_is_object(second);
            snprintf(name, sizeof name, "%.100s%.90s%s", prefix, key, nests ? "." : "");
            if (nests)
                print_members(name, first, second);
            else
                print_row(0, name, first, second);
        }
    }
}

/* ---- Kernels. The launches of one kernel are summed. */

static bool add_to(json_t *sums, const char *key, double value)
{
    json_t *sum = json_object_get(sums, key);
    return sum ? json_real_set(sum, json_real_value(sum) + value) == 0
               : json_object_set_new(sums, key, json_real(value)) == 0;
}

static json_t *object_in(json_t *parent, const char *key)
{
    if (!json_object_get(parent, key))
        json_object_set_new(parent, key, json_object());
    return json_object_get(parent, key);
}

static const char *const figures[] = {"launches", "cycles", "warp_instructions",
                                      "thread_instructions"};

static bool add_launch(json_t *sums, json_t *launch)
{
    bool added = add_to(sums, figures[0], 1);
    for (size_t i = 1; i < HD_COUNT_OF(figures); i++)
        added = added && add_to(sums, figures[i], hd_json_number(launch, figures[i]));
    json_t *counters = json_object_get(launch, "counters"), *counted = object_in(sums, "counters");
    for (void *at = json_object_iter(counters); added && at;
         at = json_object_iter_next(counters, at))
        added = add_to(counted, json_object_iter_key(at),
                       json_number_value(json_object_iter_value(at)));
    return added;
}

/* By name. NULL on no memory. */
static json_t *sum_kernels(const json_t *launches)
{
    json_t *kernels = json_object();
    for (size_t i = 0; kernels && i < json_array_size(launches); i++) {
        json_t *launch = json_array_get(launches, i);
        if (!add_launch(object_in(kernels, hd_json_text(launch, "name")), launch)) {
            json_decref(kernels);
            return NULL;
        }
    }
    return kernels;
}

static int by_weight(const void *left, const void *right)
{
    const change *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return (a->order > b->order) - (a->order < b->order);
}

/* A kernel weighs by the cycles that it gained or lost. */
static double weigh_kernel(const json_t *a, const json_t *b)
{
    return fabs(hd_json_number(a, "cycles") - hd_json_number(b, "cycles"));
}

/* A counter weighs by its change against its own noise, so 0 to 2 counts for less than a million
 * to two. */
static double weigh_counter(const json_t *a, const json_t *b)
{
    double first = json_number_value(a), second = json_number_value(b);
    return fabs(first - second) / sqrt(1 + fabs(first) + fabs(second));
}

/* The members that differ, the heaviest first. False on no memory. */
static bool rank(json_t *a, json_t *b, double (*weigh)(const json_t *, const json_t *),
                 changes *found)
{
    json_t *const both[] = {a, b};
    for (int side = 0; side < 2; side++) {
        for (void *at = json_object_iter(both[side]); at;
             at = json_object_iter_next(both[side], at)) {
            const char *key = json_object_iter_key(at);
            const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);
            change row = {key, weigh(first, second), found->count};
            if (!(side && first) && !is_same(first, second) && !HD_ARRAY_PUSH(found, row))
                return false;
        }
    }
    if (found->count)
        qsort(found->items, found->count, sizeof(change), by_weight);
    return true;
}

static bool print_kernel(const char *name, json_t *a, json_t *b, bool all)
{
    printf("\n%s%s\n", HD_PRINTABLE(NAME_BYTES, name),
           a && b ? ""
           : a    ? " (only in A)"
                  : " (only in B)");
    for (size_t i = 0; i < HD_COUNT_OF(figures); i++)
        if (!is_same(json_object_get(a, figures[i]), json_object_get(b, figures[i])))
            print_row(2, figures[i], json_object_get(a, figures[i]),
                      json_object_get(b, figures[i]));
    if (!a || !b)
        return true;
    json_t *first = json_object_get(a, "counters"), *second = json_object_get(b, "counters");
    changes counters = {0};
    bool ranked = rank(first, second, weigh_counter, &counters);
    size_t shown = all ? counters.count : hd_min(counters.count, SHOWN_COUNTERS);
    for (const change *row = counters.items; ranked && shown && row < counters.items + shown; row++)
        print_row(2, row->name, json_object_get(first, row->name),
                  json_object_get(second, row->name));
    if (shown < counters.count)
        printf("  and %zu more counters; see --all\n", counters.count - shown);
    free(counters.items);
    return ranked;
}

static bool print_kernels(const json_t *launches_a, const json_t *launches_b, bool all)
{
    json_t *a = sum_kernels(launches_a), *b = sum_kernels(launches_b);
    changes kernels = {0};
    bool printed = a && b && rank(a, b, weigh_kernel, &kernels);
    size_t shown = all ? kernels.count : hd_min(kernels.count, SHOWN_KERNELS);
    for (size_t i = 0; printed && i < shown; i++) {
        const char *name = kernels.items[i].name;
        printed = print_kernel(name, json_object_get(a, name), json_object_get(b, name), all);
    }
    if (shown < kernels.count)
        printf("\nand %zu more kernels; see --all\n", kernels.count - shown);
    free(kernels.items);
    json_decref(a);
    json_decref(b);
    return printed;
}

/* Says which members of the first such launch differ, since sums can hide them. */
static void print_first_launch(const json_t *a, const json_t *b)
{
    size_t count = hd_max(json_array_size(a), json_array_size(b)), differing = 0, first = 0;
    for (size_t i = count; i--;) {
        if (!is_same(json_array_get(a, i), json_array_get(b, i))) {
            differing++;
            first = i;
        }
    }
    if (!differing)
        return;
    json_t *one = json_array_get(a, first), *other = json_array_get(b, first);
    printf("\n%zu of %zu launches differ. The first is launch %zu (%s)", differing, count, first,
           HD_PRINTABLE(NAME_BYTES, hd_json_text(one ? one : other, "name")));
    const char *joint = ", in ";
    for (void *at = json_object_iter(other ? one : NULL); at; at = json_object_iter_next(one, at)) {
        if (!is_same(json_object_iter_value(at),
                     json_object_get(other, json_object_iter_key(at)))) {
            printf("%s%s", joint, HD_PRINTABLE(NAME_BYTES, json_object_iter_key(at)));
            joint = ", ";
        }
    }
    puts(one && other ? "." : ", which only one result has.");
}

static int print_differences(json_t *a, json_t *b, const hd_arguments *arguments)
{
    json_object_del(a, "host");
    json_object_del(b, "host");
    const char *digests[] = {hd_json_text(a, "digest"), hd_json_text(b, "digest")};
    if (json_equal(a, b)) {
        printf("The results are the same, with the digest %s.\n", HD_PRINTABLE(64, digests[0]));
        return EXIT_SUCCESS;
    }
    for (int side = 0; side < 2; side++)
        printf("%c  %s  %s\n", "AB"[side], HD_PRINTABLE(64, digests[side]),
               HD_PRINTABLE(1024, arguments->operands[side]));
    json_t *launches[] = {json_incref(json_object_get(a, "kernels")),
                          json_incref(json_object_get(b, "kernels"))};
    for (json_t *const *result = (json_t *const[]){a, b, NULL}; *result; result++) {
        json_object_del(*result, "digest");
        json_object_del(*result, "kernels");
    }
    printf("\n%49s %14s %10s\n", "A", "B", "change");
    print_members("", a, b);
    bool printed =
        print_kernels(launches[0], launches[1], ((const own_options *)arguments->own)->all);
    print_first_launch(launches[0], launches[1]);
    json_decref(launches[0]);
    json_decref(launches[1]);
    hd_error err;
    return printed || hd_out_of_memory(&err) ? EXIT_DIFFERENT : hd_command_failed(&err);
}

static int diff(const hd_arguments *arguments)
{
    hd_error err;
    json_t *a = hd_read_result(arguments->operands[0], &err);
    json_t *b = a ? hd_read_result(arguments->operands[1], &err) : NULL;
    int status = b ? print_differences(a, b, arguments) : hd_command_failed(&err);
    json_decref(a);
    json_decref(b);
    return hd_command_printed(status);
}

HD_FLAG_HANDLER(set_all)
{
    ((own_options *)arguments->own)->all = true;
    return true;
}

static const hd_flag flags[] = {
    {"--all", NULL, set_all, "Show every kernel and counter that changed"},
    {0},
};

static const hd_flag_group own_flags = {"Comparing", flags};

const hd_command hd_command_diff = {
    .name = "diff",
    .usage = "[--all] A.json B.json",
    .help = "Show what changed between two results",
    .notes = "The exit status is 0 if they differ only under \"host\", 1 if elsewhere, and 125 if "
             "Heddle fails.",
    .options = HD_GROUPS(&own_flags),
    .own_size = sizeof(own_options),
    .least_operands = 2,
    .most_operands = 2,
    .perform = diff,
};
