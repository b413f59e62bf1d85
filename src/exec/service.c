#include "exec/service.h"

#include "exec/access.h"

void hd_serve_split(const hd_wave *wave, const hd_split *split, hd_server *server, void *context)
{
    const hd_step *step = &wave->code->steps[split->pc];
    HD_FOR_EACH_BIT (lane, hd_split_active(wave, split)) {
        const hd_banks *banks = &wave->banks[lane / HD_WARP_LANES];
        uint64_t arguments[HD_STEP_SOURCES];
        for (unsigned i = 0; i < HD_STEP_SOURCES; i++)
            arguments[i] = hd_get_lane(hd_row(banks, step->sources[i]), lane % HD_WARP_LANES, 8);
        hd_set_lane(hd_row(banks, step->result), lane % HD_WARP_LANES, 8,
                    server(context, wave, lane, split->pc, arguments));
    }
}
