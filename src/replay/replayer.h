/* replayer.h: the observer that plays a recording, shared by its files:
 *
 *   replayer.c  the loop, and the steps that wait     replay_calls.c  the steps that are calls
 *   replay_memory.c  allocations, copies and data     compare.c  the replay against its recording
 *   replay_atomics.c  atomics that raced the host
 *
 * No queued command points into it: a host call has no function, and a copy has no pointer for an
 * end in pageable memory. A command's tag is the offset of its step, where its data is read. */
#pragma once

#include "replay/fingerprint.h"
#include "replay/places.h"
#include "replay/pool.h"
#include "replay/recording.h"

#define HD_LONGEST_PAUSE (UINT64_C(1) << 48) /* cycles */

/* The wait step that the replay is in the middle of, if any. */
typedef struct {
    hd_step_kind kind; /* 0 if no wait is under way */
    uint64_t subject;  /* a mark's number plus 1, or 0; a stream's number; or a call's tag */
    hd_cycle last_cycle;
    hd_status failure; /* the error that the recorded run ended with */
} hd_replay_wait;

/* A replay's progress, as plain data. A checkpoint needs only this, the simulator, and hd_replay's
 * tables of modules, kernels, streams and marks. */
typedef struct {
    uint64_t next; /* the offset of the next step */
    hd_replay_wait wait;
    bool holding; /* a host function is ready, but is held back to keep the recorded order */
    bool ended;
    bool failure_explained; /* the simulator's failure, if it has one, is in the recording too */
    hd_error fault;
    hd_printed printed;
    uint64_t data_checks, data_differences;
    char data_difference[256];
    struct {
        hd_cycle agreed,
            parted; /* cycles of the last matching sample and the first mismatch, or 0 */
        uint32_t component, components; /* the first that differed at `parted`, and how many did */
    } samples;
} hd_replay_progress;

/* The value that a GPU atomic read in the recorded run, because the host had just written it. */
typedef struct {
    uint64_t number, value; /* see hd_host_atomic */
} hd_found_value;

/* The recorded values that one component's atomics have yet to read, in order. */
typedef struct {
    HD_ARRAY(hd_found_value) values;
    size_t next;
} hd_found_values;

struct hd_replay {
    hd_observer observer;
    hd_sim *sim;
    hd_recording *recording;
    hd_replay_progress progress;

    /* Handles, by their numbers in the recording; NULL once gone. The replay owns its marks. */
    HD_ARRAY(hd_module *) modules;
    HD_ARRAY(hd_kernel *) kernels;
    HD_ARRAY(hd_stream *) streams;
    HD_ARRAY(hd_mark *) marks;

    hd_atomic_hook atomic_hook;
    HD_ARRAY(hd_found_values) found; /* by slice, and then for functional mode; or empty */

    hd_replay_options options;
    bool same_gpu;
    bool is_exact;      /* its model, GPU and focus are all the recorded ones */
    hd_outcome outcome; /* writes the new recording that options.record asks for */
    hd_state_log states;
    hd_record step, spare;
    uint64_t step_offset;
    bool in_host_call;
    hd_error error; /* once set, the replay is over */
};

/* A function that plays one step of a recording. On failure it sets replay->error. */
typedef bool hd_step_player(hd_replay *replay, hd_record *step);

/* replayer.c */

/* Both fail the replay and return false. The first is for a step that no recorder would write. The
 * second is for a call that this GPU or release refuses, whose error is in replay->error. */
bool hd_replay_malformed(hd_replay *replay, const char *what);
bool hd_replay_refused(hd_replay *replay);
/* Fails if the simulator has failed in a way that the recorded one did not. */
bool hd_replay_check_failure(hd_replay *replay);

/* Takes a handle's number from the step, and returns that item of the table. If there is no such
 * item, it returns NULL and marks the step as broken. */
#define HD_TAKE_HANDLE(table, step) \
    hd_take_handle((void *const *)(table).items, (table).count, step)
void *hd_take_handle(void *const *items, size_t count, hd_record *step);

/* replay_calls.c. Returns the player for a kind of step, or NULL for a wait or an unknown kind. */
hd_step_player *hd_player_of(uint64_t kind);

/* replay_memory.c */
hd_step_player hd_play_allocate, hd_play_free, hd_play_write, hd_play_transfer, hd_play_supply,
    hd_play_check;
/* Returns where to replay a host write. Fails and returns NULL if the host cannot reach it. */
uint8_t *hd_replay_host_writes(hd_replay *replay, uint64_t address, uint64_t bytes);
void hd_replay_transfer(hd_observer *observer, hd_command *command);
/* Fails unless an allocation lies where it did, since the recorded data holds its address. */
bool hd_replay_check_address(hd_replay *replay, uint64_t address, uint64_t recorded);

/* replay_atomics.c */
hd_step_player hd_play_atomic_found;
void hd_replay_hook_atomics(hd_replay *replay);
void hd_replay_unhook_atomics(hd_replay *replay);

/* compare.c */
bool hd_replay_has_same_focus(hd_replay *replay);
/* Compares the hash of a step's returned data with the recorded one. `what` names the data. */
void hd_replay_compare_data(hd_replay *replay, uint64_t step, uint64_t hash, const char *what, ...)
    HD_PRINTF(4, 5);
void hd_replay_note_difference(hd_replay *replay, const char *what);
/* Returns the first sample, from the clock on, that is still worth comparing, or NULL. */
const hd_entry *hd_replay_next_sample(const hd_replay *replay);
void hd_replay_compare_sample(hd_replay *replay);
