/* figures.h: numbers as short text. Each result is a value, to be used within its statement. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[32];
} hd_figure;

/* "1,234,567" */
hd_figure hd_figure_count(uint64_t count);
/* "12.3 M" and then the unit; "12.3 u" for a small value. */
hd_figure hd_figure_scaled(double value, const char *unit);
/* "45%", or "-" if whole is 0. */
hd_figure hd_figure_percent(double part, double whole);
/* The quotient to about three digits, or "-" if divisor is 0. */
hd_figure hd_figure_ratio(double dividend, double divisor);

static inline const char *hd_plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}
