/* observer.h: the hooks for a recorder or a replayer. An observer is told of every public call that
 * changes the simulator, and does in the simulator's place whatever involves the host. Without one,
 * the cost is a test at each call and each boundary.
 * Threads: one at a time: the caller of a public function, or during a run its leader. */
#pragma once

#include "base/cycle.h"
#include "heddle/heddle.h"

/* Rises with every change that alters a digest. `./dev recordings` pins what it stands for. */
enum { HD_MODEL_VERSION = 6 };

/* A call that destroys something is reported before it acts, and the others after. */
typedef enum {
    HD_CALL_LIMIT,           /* value: the hd_limit */
    HD_CALL_WILL_ALLOCATE,   /* comes before the next two, which may then fail */
    HD_CALL_ALLOCATE,        /* value: the address */
    HD_CALL_LOAD,            /* module, sources; value: their count */
    HD_CALL_FREE,            /* value: the address */
    HD_CALL_UNLOAD,          /* module */
    HD_CALL_LOWER,           /* module, kernel */
    HD_CALL_REGISTERS,       /* kernel */
    HD_CALL_TEXTURE,         /* value: the handle */
    HD_CALL_TEXTURE_DESTROY, /* value: the handle */
    HD_CALL_STREAM,          /* stream */
    HD_CALL_STREAM_DESTROY,  /* stream */
    HD_CALL_QUEUE,           /* stream, whose last command is new; an await is the next kind */
    HD_CALL_AWAIT,           /* stream, mark; value: the hd_dependency */
    HD_CALL_MARK_ALL,        /* mark: of the whole GPU */
    HD_CALL_GATE_TAKE,       /* mark */
    HD_CALL_GATE_OPEN,       /* mark */
    HD_CALL_MARK_RELEASE,    /* mark */
    HD_CALL_SAW_MARK,        /* mark: the caller has been told that it is reached */
    HD_CALL_SAW_IDLE,        /* stream: likewise */
    HD_CALL_WILL_RUN,        /* the goal is the simulator's */
    HD_CALL_RAN,             /* value: the hd_run_result */
    HD_CALL_ABANDON,
    HD_CALL_RESET,
    HD_CALL_PROFILE,    /* value: whether it is on */
    HD_CALL_WARN,       /* value: the warning's number */
    HD_CALL_STATUS,     /* value: the hd_run_status */
    HD_CALL_LABEL,      /* value: a new label */
    HD_CALL_RANGE,      /* value: a new range */
    HD_CALL_SET_RANGE,  /* value: the range, or 0 */
    HD_CALL_MAPPING,    /* numbers: a change of virtual memory; value: their count */
    HD_CALL_CAPABILITY, /* value: the one that the program was told */
    HD_CALL_ADVISE,     /* numbers: address, bytes, hd_advice; value: their count */
    HD_CALL_TOUCH,      /* numbers: address, bytes, whether the host wrote; value: their count */
    HD_CALL_DESTROY,    /* of the simulator; the observer must leave it */
} hd_call_kind;

typedef struct {
    hd_call_kind kind;
    uint64_t value;
    hd_module *module;
    hd_kernel *kernel;
    const hd_stream *stream;
    const hd_mark *mark;
    const hd_ptx_source *sources;
    const uint64_t *numbers;
} hd_call;

struct hd_command;
typedef struct hd_observer hd_observer;
struct hd_observer {
    void (*called)(hd_observer *self, const hd_call *call);
    /* These two carry out a command. call_host returns false to put it off and hold its stream. */
    bool (*call_host)(hd_observer *self, struct hd_command *command);
    void (*transfer)(hd_observer *self, struct hd_command *command);
    /* Calls hd_sim_advance, up to the simulator's clock. */
    void (*advance)(hd_observer *self);
    /* All that was due at this boundary has been done. May be NULL. */
    void (*attended)(hd_observer *self);
    /* Takes the text of one printf. */
    void (*print)(hd_observer *self, const char *text, size_t length);
    /* Returns the first boundary, from the clock on, that the GPU must reach through `advance`, or
     * HD_NEVER. If this is NULL, that is every boundary. */
    hd_cycle (*next_look)(const hd_observer *self);
};

/* What the caller of a run could still do to free a GPU whose warps are spinning. */
typedef enum {
    HD_CALLER_ABSENT, /* nothing, so that is a deadlock; nor does a gate pause the run */
    HD_CALLER_WAITS,  /* write, from another thread, to memory that the host can reach */
    HD_CALLER_POLLS,  /* that, or queue more work once the run has ended */
    HD_CALLER_HELPS,  /* the same, and the run pauses for it */
} hd_caller;

/* Where a run stops, unless it fails or every stream is idle first. An observer may change it
 * during the run. */
typedef struct {
    const hd_mark *mark;     /* may be NULL */
    const hd_stream *stream; /* to be idle; may be NULL */
    hd_cycle last_cycle;     /* a boundary, or HD_NEVER */
    hd_caller caller;
} hd_goal;

/* hd_sim_run, towards the goal that the simulator holds. The observer is not told. */
hd_run_result hd_sim_pursue(hd_sim *sim, uint32_t host_ms, hd_error *err);

/* Steps every device up to the cycle `end`. */
void hd_sim_advance(hd_sim *sim, hd_cycle end);

/* Tells the observer of a call, unless the simulator made it. The rest are hd_call's fields. */
#define HD_TELL(sim, ...)                                                      \
    do {                                                                       \
        if (HD_UNLIKELY((sim)->observer != NULL) && !(sim)->own_calls)         \
            (sim)->observer->called((sim)->observer, &(hd_call){__VA_ARGS__}); \
    } while (0)
