/* result_file.h: reading what --json wrote. */
#pragma once

#include <jansson.h>

#include "heddle/error.h"

/* The caller owns the result. It has a digest, a total, and kernels that each have a name and
 * cycles. Every number is a real, since jansson's integers stop at 63 bits. NULL on failure. */
json_t *hd_read_result(const char *path, hd_error *err);

/* A member's number, or 0; its string, or "". The object may be NULL. */
double hd_json_number(const json_t *object, const char *key);
const char *hd_json_text(const json_t *object, const char *key);
