/* recording.h: an open recording. Its setting and its outcome are read at once; a replay reads the
 * calls as it goes. */
#pragma once

#include "heddle/replay.h"
#include "replay/outcome.h"

/* An index entry for a record of the outcome, under the step or cycle that it belongs to. */
typedef struct {
    uint64_t key, value;
} hd_entry;

typedef HD_ARRAY(hd_entry) hd_entries;

struct hd_recording {
    hd_reader *reader;
    hd_recording_info info;
    char *path, *release, *gpu, *config; /* config is the text of a config file */
    char *plugins[HD_MAX_PLUGINS];
    size_t plugin_count;

    hd_entries returned;     /* hashes of the data returned to the host, by step offset */
    hd_entries samples;      /* each counter sample's offset in the outcome stream, by cycle */
    uint64_t kernels_offset; /* of the first kernel's record */
    hd_printed printed;
};

/* Returns the first entry whose key is at least `key`, or NULL if there is none. */
const hd_entry *hd_entry_from(const hd_entries *entries, uint64_t key);
/* Returns the entry that has the key, or NULL if there is none. */
const hd_entry *hd_entry_find(const hd_entries *entries, uint64_t key);

/* Whether the config has the recorded values and plug-ins. */
bool hd_recording_has_gpu(const hd_recording *recording, const hd_config *config);
