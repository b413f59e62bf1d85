/* demangle.h: C++ symbols as they stand in the source. */
#pragma once

/* Returns NULL if the symbol is not mangled, or libstdc++ is missing. The caller frees it. */
char *hd_demangle(const char *symbol);

/* Cuts "void outer::scan<int, 4>(int*)" down to "scan<int, 4>", in place. If `qualified` is not
 * NULL, it is set to "outer::scan<int, 4>". */
char *hd_bare_name(char *signature, char **qualified);
