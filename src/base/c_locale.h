/* c_locale.h: the host program's locale must not decide what a decimal point is in a file. */
#pragma once

#include <locale.h>

/* Puts this thread in the C locale, and returns what hd_c_locale_leave needs. */
static inline locale_t hd_c_locale_enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static inline void hd_c_locale_leave(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}
