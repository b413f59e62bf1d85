/* result_file.c: what a file must be to count as a result. */
#include "cli/result_file.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { SCHEMA = 1 };

double hd_json_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *hd_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *fault_of(const json_t *result)
{
    const json_t *kernels = json_object_get(result, "kernels");
    if (hd_json_number(result, "schema") != SCHEMA)
        return "it has no schema";
    if (!json_is_string(json_object_get(result, "digest")) || !json_is_array(kernels) ||
        !json_is_object(json_object_get(result, "total")))
        return "it lacks a digest, a total or a list of kernels";
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *launch = json_array_get(kernels, i);
        if (!json_is_string(json_object_get(launch, "name")) ||
            !json_is_number(json_object_get(launch, "cycles")))
            return "one of its kernels has no name or no cycles";
    }
    return NULL;
}

static bool check(const json_t *result, const char *shown, hd_error *err)
{
    double schema = hd_json_number(result, "schema");
    if (schema > SCHEMA)
        return hd_fail(err, HD_ERR_UNSUPPORTED, "%s has schema %g, and this Heddle reads schema %d",
                       shown, schema, SCHEMA);
    const char *fault = fault_of(result);
    return !fault ||
           hd_fail(err, HD_ERR_ARGUMENT, "%s is not a result of --json: %s", shown, fault);
}

json_t *hd_read_result(const char *path, hd_error *err)
{
    const char *shown = HD_PRINTABLE(1024, path);
    FILE *file = fopen(path, "re");
    json_error_t problem;
    json_t *result = file ? json_loadf(file, JSON_DECODE_INT_AS_REAL, &problem) : NULL;
    bool sound;
    if (!file || ferror(file))
        sound = hd_fail(err, HD_ERR_HOST, "cannot read %s: %s", shown, strerror(errno));
    else if (!result)
        sound =
            hd_fail(err, HD_ERR_ARGUMENT, "%s:%d: not JSON: %s", shown, problem.line, problem.text);
    else
        sound = check(result, shown, err);
    if (file)
        fclose(file);
    if (sound)
        return result;
    json_decref(result);
    return NULL;
}
