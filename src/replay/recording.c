#include "replay/recording.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/file.h"
#include "config/presets.h"
#include "config/table.h"

enum { MOST_RETURNS = 1 << 26, MOST_SAMPLES = 1 << 16 };

static void take_once(hd_record *record, char **text)
{
    record->broken = record->broken || *text;
    if (!*text)
        *text = hd_record_take_string(record);
}

/* Reads one record of the settings. As for outcomes, kinds from a later release are skipped. */

static bool take_setting(hd_recording *recording, hd_record *record, uint64_t offset, hd_error *err)
{
    (void)offset, (void)err;
    switch (record->kind) {
    case HD_SETTING_RELEASE:
        take_once(record, &recording->release);
        recording->info.model_version = (uint32_t)hd_record_take(record);
        break;
    case HD_SETTING_GPU:
        take_once(record, &recording->gpu);
        break;
    case HD_SETTING_PLUGIN:
        record->broken = recording->plugin_count == HD_MAX_PLUGINS;
        if (!record->broken)
            take_once(record, &recording->plugins[recording->plugin_count++]);
        break;
    case HD_SETTING_CONFIG:
        take_once(record, &recording->config);
        break;
    case HD_SETTING_FOCUS:
        hd_record_take_focus(record, &recording->info.focus);
        break;
    default:
        break;
    }
    return true;
}

static void take_total(hd_recording *recording, hd_record *record)
{
    hd_recording_info *info = &recording->info;
    hd_record_text digest = hd_record_take_text(record);
    if (digest.length == sizeof info->digest.hex - 1)
        memcpy(info->digest.hex, digest.start, digest.length);
    record->broken |= strspn(info->digest.hex, "0123456789abcdef") != sizeof info->digest.hex - 1;
    info->elapsed_cycles = hd_record_take(record);
    recording->printed.lines = hd_record_take(record);
    recording->printed.sum = hd_record_take(record);
    info->cut_short = hd_record_take(record);
}

static bool add_entry(const hd_recording *recording, hd_entries *entries, size_t most,
                      hd_entry entry, hd_error *err)
{
    if (entries->count == most)
        return hd_reader_corrupt(recording->reader, err,
                                 "its outcome has more than %zu records of a kind", most);
    return HD_ARRAY_PUSH(entries, entry) || hd_out_of_memory(err);
}

static bool take_outcome(hd_recording *recording, hd_record *record, uint64_t offset, hd_error *err)
{
    hd_entry entry = {.value = offset};
    switch (record->kind) {
    case HD_OUTCOME_RETURNED:
        entry.key = hd_record_take(record);
        entry.value = hd_record_take(record);
        return add_entry(recording, &recording->returned, MOST_RETURNS, entry, err);
    case HD_OUTCOME_SAMPLE:
        entry.key = hd_record_take(record);
        return add_entry(recording, &recording->samples, MOST_SAMPLES, entry, err);
    case HD_OUTCOME_KERNEL:
        if (!recording->info.launches++)
            recording->kernels_offset = offset;
        return true;
    case HD_OUTCOME_TOTAL:
        take_total(recording, record);
        return true;
    default:
        return true;
    }
}

static bool read_stream(hd_recording *recording, unsigned stream,
                        bool (*take)(hd_recording *, hd_record *, uint64_t, hd_error *),
                        hd_error *err)
{
    hd_record record = {0};
    bool sound = true;
    for (uint64_t next = 0; sound && next < hd_reader_size(recording->reader, stream);) {
        uint64_t offset = next;
        sound = hd_record_read(&record, recording->reader, stream, &next, err) &&
                take(recording, &record, offset, err) &&
                ((record.kind && !record.broken) ||
                 hd_reader_corrupt(recording->reader, err,
                                   "the record at byte %" PRIu64 " of stream %u is malformed",
                                   offset, stream));
    }
    free(record.fields.items);
    return sound;
}

static int by_key(const void *left, const void *right)
{
    const hd_entry *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

const hd_entry *hd_entry_from(const hd_entries *entries, uint64_t key)
{
    size_t first = 0;
    for (size_t end = entries->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (entries->items[middle].key < key)
            first = middle + 1;
        else
            end = middle;
    }
    return first < entries->count ? &entries->items[first] : NULL;
}

const hd_entry *hd_entry_find(const hd_entries *entries, uint64_t key)
{
    const hd_entry *entry = hd_entry_from(entries, key);
    return entry && entry->key == key ? entry : NULL;
}

static bool read_recording(hd_recording *recording, const char *path, hd_error *err)
{
    recording->path = strdup(path);
    if (!recording->path)
        return hd_out_of_memory(err);
    recording->reader = hd_reader_open(&hd_recording_kind, path, err);
    if (!recording->reader || !read_stream(recording, HD_SETTING_STREAM, take_setting, err) ||
        !read_stream(recording, HD_OUTCOME_STREAM, take_outcome, err))
        return false;
    if (!recording->release || !recording->gpu || !recording->config ||
        !recording->info.digest.hex[0])
        return hd_reader_corrupt(recording->reader, err,
                                 "it lacks its release, its GPU or its digest");
    if (recording->returned.count)
        qsort(recording->returned.items, recording->returned.count, sizeof(hd_entry), by_key);
    recording->info.release = recording->release;
    recording->info.gpu = recording->gpu;
    return true;
}

hd_recording *hd_recording_open(const char *path, hd_error *err)
{
    hd_recording *recording = calloc(1, sizeof *recording);
    if (recording ? read_recording(recording, path, err) : hd_out_of_memory(err))
        return recording;
    hd_recording_close(recording);
    return NULL;
}

void hd_recording_close(hd_recording *recording)
{
    if (!recording)
        return;
    hd_reader_close(recording->reader);
    for (size_t i = 0; i < recording->plugin_count; i++)
        free(recording->plugins[i]);
    void *owned[] = {recording->path,   recording->release,        recording->gpu,
                     recording->config, recording->returned.items, recording->samples.items,
                     recording};
    for (size_t i = 0; i < HD_COUNT_OF(owned); i++)
        free(owned[i]);
}

const hd_recording_info *hd_recording_describe(const hd_recording *recording)
{
    return &recording->info;
}

static bool has_plugin(const hd_plugin *const *plugins, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (plugins[i] && plugins[i]->version == HD_PLUGIN_VERSION && plugins[i]->name &&
            strcmp(plugins[i]->name, name) == 0)
            return true;
    return false;
}

/* Returns the recorded GPU's preset, which supplies options added since the recording was made, or
 * NULL. The GPU's name is never opened as a file. */
static const char *preset_of(const hd_recording *recording)
{
    const hd_preset *preset = hd_preset_find(recording->gpu);
    return preset ? preset->name : NULL;
}

hd_config *hd_recording_config(const hd_recording *recording, const hd_plugin *const *plugins,
                               size_t count, hd_error *err)
{
    for (size_t i = 0; i < recording->plugin_count; i++) {
        if (!has_plugin(plugins, count, recording->plugins[i])) {
            hd_error_set(
                err, HD_ERR_CONFIG,
                "%s was recorded with the plug-in '%s'. A recording loads no code, so give "
                "that with --plugin, or another GPU with --gpu",
                HD_PRINTABLE(1024, recording->path), HD_PRINTABLE(64, recording->plugins[i]));
            return NULL;
        }
    }
    hd_config *config = hd_config_create_with(preset_of(recording), plugins, count, err);
    if (!config)
        return NULL;
    snprintf(config->name, sizeof config->name, "%s: its config", recording->path);
    if (!hd_config_parse(config, recording->config, strlen(recording->config), err)) {
        hd_error_append(err,
                        "\nIt is from release %s. With --gpu it can be replayed on another GPU.",
                        HD_PRINTABLE(32, recording->release));
        hd_config_destroy(config);
        return NULL;
    }
    snprintf(config->name, sizeof config->name, "%s", recording->gpu);
    return config;
}

bool hd_recording_has_gpu(const hd_recording *recording, const hd_config *config)
{
    const hd_plugin *plugins[HD_MAX_PLUGINS];
    size_t count = config->plugins.count;
    bool same = count == recording->plugin_count;
    for (size_t i = 0; same && i < count; i++) {
        plugins[i] = config->plugins.list[i].plugin;
        same = strcmp(plugins[i]->name, recording->plugins[i]) == 0;
    }
    hd_config *recorded = same ? hd_recording_config(recording, plugins, count, NULL) : NULL;
    same = recorded != NULL;
    for (size_t i = 0; same && i < hd_option_count(config); i++) {
        hd_option option = hd_option_at(config, i);
        same = strcmp(hd_option_value(&option, config).text,
                      hd_option_value(&option, recorded).text) == 0;
    }
    hd_config_destroy(recorded);
    return same;
}
