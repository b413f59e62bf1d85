#include "report/names.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "base/text.h"

char *hd_kernel_label(char *out, size_t size, const char *symbol)
{
    char *signature = hd_demangle(symbol);
    hd_printable(out, size, signature ? hd_bare_name(signature, NULL) : symbol);
    free(signature);
    for (char *at = out; *at; at++)
        if ((unsigned char)*at >= 0x80)
            *at = '?';
    return out;
}
