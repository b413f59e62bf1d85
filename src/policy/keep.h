/* keep.h: the policies' state in an archive. A plug-in's goes as plain bytes, so saving fails if it
 * holds a pointer. */
#pragma once

#include "base/archive.h"
#include "policy/replacer.h"

void hd_keep_roster(hd_archive *archive, hd_roster *roster);
void hd_keep_replacer(hd_archive *archive, hd_replacer *replacer); /* in replacer.c; may be NULL */

/* Memory, aligned to 8 bytes, that the instance writes. */
void hd_keep_policy_memory(hd_archive *archive, const hd_instance *instance, void *memory,
                           size_t bytes);
