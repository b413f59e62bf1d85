/* preset_list.c: finding the presets, and saying what they are. */
#include <strings.h>

#include "base/text.h"
#include "config/presets.h"
#include "heddle/config.h"

const hd_preset *hd_preset_find(const char *name)
{
    for (size_t i = 0; i < hd_preset_count; i++)
        if (strcasecmp(hd_presets[i].name, name) == 0)
            return &hd_presets[i];
    return NULL;
}

const char *hd_preset_nearest(const char *name)
{
    hd_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < hd_preset_count; i++)
        hd_nearest_offer(&nearest, hd_presets[i].name);
    return nearest.best;
}

const char *hd_config_preset(size_t index, const char **summary)
{
    if (index >= hd_preset_count)
        return NULL;
    if (summary)
        *summary = hd_presets[index].summary;
    return hd_presets[index].name;
}
