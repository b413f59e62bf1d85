#include "base/demangle.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *length, int *status);

char *hd_demangle(const char *symbol)
{
    if (strncmp(symbol, "_Z", 2) != 0)
        return NULL;
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return NULL;
    demangler *function = (demangler *)dlsym(library, "__cxa_demangle");
    int status = 0;
    char *signature = function ? function(symbol, NULL, NULL, &status) : NULL;
    dlclose(library);
    return signature;
}

char *hd_bare_name(char *signature, char **qualified)
{
    char *start = signature, *word = signature, *parameters = NULL;
    int depth = 0;
    for (char *at = signature; *at; at++) {
        if (depth == 0 && (*at == ' ' || *at == ':')) {
            start = at + 1;
            word = *at == ' ' ? start : word;
            parameters = NULL;
        } else if (depth == 0 && *at == '(') {
            parameters = at;
        }
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    }
    if (parameters)
        *parameters = '\0';
    if (qualified)
        *qualified = word;
    return start;
}
