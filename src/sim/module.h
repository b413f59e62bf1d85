/* module.h: a loaded module, and the kernels that have been lowered from it. The simulator owns its
 * modules, and a module its kernels. */
#pragma once

#include "base/name_map.h"
#include "frontend/frontend.h"
#include "functional/functional.h"
#include "gpu/gpu.h"
#include "heddle/children.h"

/* What a module's kernels hold of the device runtime. See children/family.h. */
typedef struct {
    uint64_t launches, events, buffers;
    hd_heap room; /* for parameter buffers; it is empty while there are none */
} hd_launch_pool;

struct hd_module {
    hd_sim *sim;
    hd_module *next, **link; /* `link` is the pointer that points to this module */
    hd_loaded_code *code;
    HD_ARRAY(hd_kernel *) kernels;
    hd_name_map kernel_indices;
    HD_ARRAY(uint64_t) variables; /* the addresses of the module's variables */
    hd_launch_pool launch_pool;
    uint64_t tag; /* for the observer's use, as are all tags */
};

struct hd_kernel {
    hd_sim *sim;
    hd_module *module;
    const char *name; /* the simulator's copy, since results outlive modules */
    hd_program *program;
    hd_arena arena;
    hd_code code;
    hd_timed_code timed;
    hd_code untimed_code; /* these two are made when it is first fast-forwarded */
    hd_ff_code untimed;
    bool judged, named; /* whether the focus's patterns were tried; whether one matched */
    bool may_poll;      /* it could see the host's writes; found at its first launch */
    bool launched;      /* it has run before, so its code is in the caches */
    bool has_trigger;   /* it has griddepcontrol.launch_dependents */
    bool has_service;   /* it may call printf, malloc or the like */
    bool has_hostcall;  /* it is AMD code that may call the host */
    bool has_child_settings, calls_device_runtime; /* the second is found with the first */
    hd_child_settings child_settings;
    uint32_t registers;
    uint64_t tag;
};

/* Returns the text of one of the kernel's files. It is empty for a file of CUDA source. */
hd_code_object hd_kernel_file_text(const hd_kernel *kernel, uint32_t file);

/* occupancy.c */
/* Returns the registers that a wave takes from its CU, if each thread uses `registers`. */
uint64_t hd_wave_registers(const hd_config *config, uint32_t registers);
/* Returns what one block takes of a CU, given the kernel, block, shared memory and carve-out. */
hd_resources hd_block_needs(const hd_launch *launch);
/* The shared memory that the launch wants of each CU, which comes out of the L1. */
uint64_t hd_carve_bytes(const hd_launch *launch);
