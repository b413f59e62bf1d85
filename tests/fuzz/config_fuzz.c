/* config_fuzz.c: any bytes as a config file, ours or GPGPU-Sim's. Seed it with configs/ and
 * tests/unit/config. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/file.h"
#include "config/gpgpusim.h"
#include "config/gpgpusim_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hd_error err = {0};
    hd_config *config = hd_config_create(NULL, NULL);
    if (!config)
        return 0;
    const char *text = (const char *)data;
    /* -config would open the host's files. */
    bool imports = hd_is_gpgpusim_text(text, size);
    for (size_t i = 0; imports && i + strlen("config") <= size; i++)
        imports = strncasecmp(text + i, "config", strlen("config")) != 0 || text[i - 1] == '_';
    bool accepted = (imports ? hd_gpgpusim_import(config, text, size, NULL, &err)
                             : hd_config_parse(config, text, size, &err)) &&
                    hd_config_check(config, &err);
    if (accepted != (err.status == HD_OK))
        abort();
    hd_config_destroy(config);
    return 0;
}
