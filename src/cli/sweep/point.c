/* point.c: starting `heddle run` or `heddle replay` for a point, and summing up what it leaves. */
#include "cli/sweep/point.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/sweep/task.h"
#include "cli/sweep/work_folder.h"

#define OWN_LINE "heddle: "

enum { SAVING_SECONDS = 60 };

typedef struct {
    char text[256];
} file_line;

json_t *hd_point_outcome(const char *point_folder)
{
    return hd_read_json_file(hd_path_in(point_folder, "outcome.json").text);
}

bool hd_outcome_is_ok(const json_t *outcome)
{
    return strcmp(hd_json_text(outcome, "status"), "ok") == 0;
}

/* Running */

sigset_t hd_block_sweep_signals(void)
{
    static const int handled[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    signal(SIGCHLD, SIG_DFL); /* if ignored, there would be no status to collect */
    signal(SIGTERM, SIG_DFL);
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < HD_COUNT_OF(handled); i++) {
        struct sigaction action;
        if (sigaction(handled[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, handled[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static bool is_replay(const json_t *task)
{
    const char *command = json_string_value(json_array_get(json_object_get(task, "command"), 0));
    return command && strcmp(command, "replay") == 0;
}

static bool redirect(int descriptor, const char *path, int flags)
{
    int opened = open(path, flags, 0666);
    return opened == descriptor || (opened >= 0 && dup2(opened, descriptor) >= 0 && !close(opened));
}

static _Noreturn void become_heddle(const char *folder, const json_t *task, const char *start_in)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char own[PATH_MAX];
    json_t *words = json_pack("[s]", "heddle");
    json_array_extend(words, json_object_get(task, "command"));
    json_array_extend(words, json_object_get(task, "host"));
    if (is_replay(task))
        json_array_extend(words,
                          json_pack("[ss]", "--checkpoint", hd_path_in(folder, "checkpoint").text));
    json_array_extend(words, json_pack("[sssss]", "--gpu", hd_path_in(folder, "gpu.ini").text,
                                       "--json", hd_path_in(folder, "result.json").text, "--"));
    json_array_extend(words, json_object_get(task, "operands"));
    const char **argv = (const char **)calloc(json_array_size(words) + 1, sizeof *argv);
    for (size_t i = 0; argv && i < json_array_size(words); i++)
        argv[i] = json_string_value(json_array_get(words, i));
    int writing = O_WRONLY | O_CREAT | O_TRUNC;
    if (argv && hd_own_path(own, NULL) && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
        redirect(STDOUT_FILENO, hd_path_in(folder, "stdout").text, writing) &&
        redirect(STDERR_FILENO, hd_path_in(folder, "stderr").text, writing) &&
        chdir(start_in) == 0 && setenv("PWD", start_in, 1) == 0)
        execv(own, (char *const *)argv);
    hd_say("cannot start the point: %s", strerror(errno));
    _exit(HD_EXIT_FAILURE);
}

static bool has_ended(pid_t child)
{
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

/* However it ends, nothing of the child's process group outlives it. A replay that is cut short
 * first has time to save its checkpoint. Returns the signal that cut it short, or 0. */
static int supervise(pid_t child, const sigset_t *signals, const json_t *task, int *status)
{
    alarm((unsigned)json_integer_value(json_object_get(task, "timeout")));
    int stop = 0;
    while (!stop && !has_ended(child)) {
        int number = sigwaitinfo(signals, NULL);
        if (number > 0 && number != SIGCHLD)
            stop = number;
    }
    if (stop && is_replay(task)) {
        alarm(SAVING_SECONDS);
        kill(child, SIGTERM);
        while (!has_ended(child) && sigwaitinfo(signals, NULL) != SIGALRM)
            continue;
    }
    kill(-child, SIGKILL);
    waitpid(child, status, 0);
    return stop;
}

/* Summing up */

static void add_count(json_t *sums, const char *name, double count)
{
    double sum = hd_json_number(sums, name) + count;
    json_object_set_new(sums, name, sum < 0x1p63 ? json_integer((json_int_t)sum) : json_real(sum));
}

static void add_counters(json_t *sums, json_t *counters)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(counters, name, value) add_count(sums, name, json_number_value(value));
}

static void set_ratio(json_t *outcome, const char *name, double dividend, double divisor)
{
    if (divisor > 0)
        json_object_set_new(outcome, name, json_real(dividend / divisor));
}

/* What the reader of its row should know, or "". */
static const char *caveat_of(const json_t *result)
{
    const json_t *total = json_object_get(result, "total");
    const json_t *kernels = json_object_get(result, "kernels");
    if (json_is_true(json_object_get(total, "limit_reached")))
        return "a limit ended the run";
    for (size_t i = 0; i < json_array_size(kernels); i++)
        if (json_is_false(json_object_get(json_array_get(kernels, i), "finished")))
            return "a kernel did not finish";
    if (!json_array_size(kernels))
        return "no kernel was launched";
    if (!hd_json_number(total, "timed_launches"))
        return "no launch was timed";
    return hd_json_number(total, "estimated_launches") ? "some launches are estimated" : "";
}

static void add_results(json_t *outcome, const json_t *result)
{
    static const char *const totals[] = {
        "cycles",   "spread_cycles", "warp_instructions", "thread_instructions",
        "launches", "timed_launches"};
    const json_t *total = json_object_get(result, "total");
    for (size_t i = 0; i < HD_COUNT_OF(totals); i++)
        add_count(outcome, totals[i], hd_json_number(total, totals[i]));
    json_object_set(outcome, "joules", json_object_get(json_object_get(total, "power"), "joules"));
    json_object_set(outcome, "digest", json_object_get(result, "digest"));

    const json_t *kernels = json_object_get(result, "kernels");
    json_t *sums = json_object();
    double cycles = hd_json_number(total, "cycles"), instructions = 0; /* in those cycles */
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        add_counters(sums, json_object_get(kernel, "counters"));
        if (strcmp(hd_json_text(kernel, "timing"), "untimed") != 0)
            instructions += hd_json_number(kernel, "warp_instructions");
    }
    json_object_set_new(outcome, "counters", sums);
    set_ratio(outcome, "ipc", instructions, cycles);
    set_ratio(outcome, "microseconds", cycles,
              hd_json_number(json_object_get(result, "config"), "gpu.clock_mhz"));
}

/* The first or the last line of a point's file that starts so and is not blank, as far as it is
 * ASCII. Empty if there is none. */
static file_line find_line(const char *folder, const char *file, const char *start, bool last)
{
    FILE *in = fopen(hd_path_in(folder, file).text, "re");
    file_line found = {""}, line;
    for (bool starts = true;
         in && (last || !found.text[0]) && fgets(line.text, sizeof line.text, in);) {
        if (starts && line.text[0] != '\n' && strncmp(line.text, start, strlen(start)) == 0)
            found = line;
        starts = strchr(line.text, '\n') != NULL;
    }
    if (in)
        fclose(in);
    found.text[strcspn(found.text, "\r\n")] = '\0';
    for (char *c = found.text; *c; c++)
        *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    return found;
}

static void add_note(hd_error *note, const char *text)
{
    hd_error_append(note, "%s%s", note->message[0] && text[0] ? "; " : "", text);
}

/* Adds the first of Heddle's messages about the run that starts so. */
static void add_complaint(const char *folder, const char *start, hd_error *note)
{
    file_line line = find_line(folder, "stderr", start, false);
    if (line.text[0])
        add_note(note, line.text + strlen(OWN_LINE));
}

/* Adds what a program that failed has most likely said of it. Heddle's summary starts as its
 * messages do, but with a capital. */
static void add_last_words(const char *folder, hd_error *note)
{
    file_line line = find_line(folder, "stderr", "", false);
    if (!line.text[0] || strncasecmp(line.text, OWN_LINE, strlen(OWN_LINE)) == 0)
        line = find_line(folder, "stdout", "", true);
    add_note(note, line.text);
}

static json_t *sum_up(const char *folder, int wait_status)
{
    int status = hd_exit_status_of(wait_status);
    json_t *result = status ? NULL : hd_read_result(hd_path_in(folder, "result.json").text, NULL);
    json_t *outcome =
        json_pack("{sssi}", "status", result ? "ok" : "failed", "exit_status", status);
    hd_error note = {0};
    if (result) {
        add_results(outcome, result);
        add_note(&note, caveat_of(result));
        add_complaint(folder, OWN_LINE "a process", &note);
        add_complaint(folder, OWN_LINE "another process", &note);
        add_complaint(folder, OWN_LINE "warning", &note);
    } else {
        add_last_words(folder, &note);
        add_complaint(folder, OWN_LINE, &note);
    }
    json_object_set_new(outcome, "note", json_string(note.message));
    json_decref(result);
    return outcome;
}

static json_t *failure(const hd_error *cause)
{
    return json_pack("{ssso?}", "status", "failed", "note", json_string(cause->message));
}

/* Returns NULL if it was stopped, and *stop then says by which signal. */
static json_t *attempt(const char *folder, json_t *task, const sigset_t *signals, int *stop)
{
    const char *source = hd_json_text(task, "folder");
    bool in_place = json_is_true(json_object_get(task, "in_place")) || is_replay(task);
    hd_path work = hd_path_in(folder, "work");
    char out[PATH_MAX] = "";
    hd_error err;
    if (!realpath(hd_path_in(folder, "../..").text, out))
        out[0] = '\0';
    if (!hd_task_is_current(task, &err) ||
        (!in_place && !hd_work_folder_make(work.text, source, out, &err)))
        return failure(&err);
    unlink(hd_path_in(folder, "result.json").text);
    pid_t child = fork();
    if (child == 0)
        become_heddle(folder, task, in_place ? source : work.text);
    if (child < 0) {
        hd_error_set(&err, HD_ERR_HOST, "cannot start a process: %s", strerror(errno));
        return failure(&err);
    }
    setpgid(child, child);
    int status = 0;
    json_int_t seconds = json_integer_value(json_object_get(task, "timeout"));
    *stop = supervise(child, signals, task, &status);
    hd_work_folder_tidy(work.text, source);
    if (*stop == SIGALRM)
        return json_pack("{ssso}", "status", "timeout", "note",
                         json_sprintf("stopped after %lld s", (long long)seconds));
    if (!*stop && is_replay(task) && WIFEXITED(status) &&
        WEXITSTATUS(status) == HD_EXIT_SIGNAL + SIGTERM)
        *stop = SIGTERM; /* it was sent to the replay itself */
    if (*stop)
        return NULL;
    unlink(hd_path_in(folder, "checkpoint").text);
    return hd_task_is_current(task, &err) ? sum_up(folder, status) : failure(&err);
}

static int run_locked(const char *folder)
{
    json_t *outcome = hd_point_outcome(folder);
    bool done = hd_outcome_is_ok(outcome);
    json_decref(outcome);
    if (done)
        return EXIT_SUCCESS;
    json_t *task = hd_read_json_file(hd_path_in(folder, "task.json").text);
    if (!task) {
        hd_say("%s is not a point of a sweep", folder);
        return HD_EXIT_FAILURE;
    }
    sigset_t signals = hd_block_sweep_signals();
    sigaddset(&signals, SIGALRM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int stop = 0;
    outcome = attempt(folder, task, &signals, &stop);
    int status = !outcome                    ? HD_EXIT_SIGNAL + stop
                 : hd_outcome_is_ok(outcome) ? EXIT_SUCCESS
                                             : EXIT_FAILURE;
    hd_error err;
    if (outcome && !hd_write_json_file(hd_path_in(folder, "outcome.json").text, outcome, &err)) {
        hd_say("%s", err.message);
        status = HD_EXIT_FAILURE;
    }
    json_decref(outcome);
    json_decref(task);
    return status;
}

int hd_point_run(const char *point_folder)
{
    char folder[PATH_MAX];
    hd_error err;
    if (!realpath(point_folder, folder) ||
        access(hd_path_in(folder, "task.json").text, F_OK) != 0) {
        hd_say("%s is not a point of a sweep", point_folder);
        return HD_EXIT_FAILURE;
    }
    int lock = hd_point_lock(folder, &err);
    if (lock < 0) {
        hd_say("%s", err.message);
        return HD_EXIT_FAILURE;
    }
    int status = run_locked(folder);
    close(lock);
    return status;
}
