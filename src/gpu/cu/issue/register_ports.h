/* register_ports.h: how other units take the register file from the arithmetic pipes. */
#pragma once

#include "gpu/cu/state.h"

/* Lets no sub-core issue an integer or f32 op before the cycle `end`. */
static inline void hd_issue_hold_arithmetic(hd_cu *cu, hd_cycle end)
{
    static const hd_unit units[] = {HD_UNIT_INT, HD_UNIT_FP32};
    for (size_t i = 0; i < HD_COUNT_OF(units); i++) {
        hd_cycle *free = &cu->issue.pipe_free[hd_first_pipe(units[i])];
        for (uint32_t sub_core = 0; sub_core < cu->config->cu_schedulers; sub_core++)
            free[sub_core] = hd_max(free[sub_core], end);
        cu->issue.timetable.changed_pipes |= hd_low_bits(cu->config->cu_schedulers)
                                             << hd_first_pipe(units[i]);
    }
}
