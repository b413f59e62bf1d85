/* error.h: how the library reports failure. It never exits and never prints an error itself.
 * A call that can fail takes an hd_error, which may be NULL, and fills it only on failure. */
#pragma once

#define HD_API __attribute__((visibility("default")))

typedef enum {
    HD_OK,
    HD_ERR_ARGUMENT,        /* the caller passed something impossible */
    HD_ERR_HOST,            /* the host ran out of memory or threads, or a file failed */
    HD_ERR_CONFIG,          /* an unknown key, a bad value, or values that do not fit together */
    HD_ERR_PTX,             /* malformed PTX */
    HD_ERR_UNSUPPORTED,     /* valid, but not something that Heddle simulates */
    HD_ERR_NOT_FOUND,       /* no such kernel, variable or allocation */
    HD_ERR_DEVICE_MEMORY,   /* the simulated GPU's memory is full */
    HD_ERR_LAUNCH_SHAPE,    /* a grid, block or shared-memory size outside the GPU's limits */
    HD_ERR_LAUNCH_RESOURCE, /* a block needs more registers than a CU has */
    HD_ERR_NOT_RESIDENT,    /* a cooperative grid does not fit the GPU at once */
    /* The rest are faults of a running kernel. They stop the simulator for good. */
    HD_ERR_ILLEGAL_ADDRESS,
    HD_ERR_MISALIGNED,
    HD_ERR_ILLEGAL_INSTRUCTION, /* a call through a bad pointer, a barrier that does not exist */
    HD_ERR_TRAP,
    HD_ERR_ASSERT,
    HD_ERR_DEADLOCK,
    HD_ERR_LIMIT, /* no fault: the run has reached a limit of its hd_focus */
} hd_status;

typedef struct {
    hd_status status;
    char message[2048]; /* the place and the cause; may span lines; no final newline */
} hd_error;
