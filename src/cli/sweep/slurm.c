/* slurm.c: running points as the tasks of Slurm job arrays. A point's folder notes its task, so a
 * sweep that is started again waits for what is still queued instead of submitting it twice. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/environment.h"
#include "cli/sweep/sweep.h"

enum {
    ARRAY_TASKS = 1000, /* Slurm's default MaxArraySize is 1,001 */
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 30000,
    PAUSES_TO_A_QUERY = 4, /* looking at files is cheap, and asking the controller is not */
    MOST_FAILED_QUERIES = 10,
};

typedef struct {
    hd_point *point; /* NULL once it has ended */
    char task[48];   /* as "123_4" */
    bool gone;       /* the last query lacked it; its files may reach this machine a little later */
} job;

/* Returns what the command prints, after a newline, for the caller to free. NULL if it fails. */
static char *output_of(const char *const *words, hd_error *err)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        hd_error_set(err, HD_ERR_HOST, "cannot make a pipe: %s", strerror(errno));
        return NULL;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawnattr_t unblocked;
    posix_spawnattr_init(&unblocked);
    posix_spawnattr_setflags(&unblocked, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    int cause = posix_spawnp(&child, words[0], &actions, &unblocked, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char *text = NULL, block[4096] = "\n";
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (ssize_t length = 1; out && length > 0; length = read(ends[0], block, sizeof block))
        fwrite(block, 1, (size_t)length, out);
    close(ends[0]);
    bool whole = out && fclose(out) == 0;
    if (!cause && waitpid(child, &status, 0) == child && status == 0 && whole)
        return text;
    free(text);
    hd_error_set(err, HD_ERR_HOST, "--slurm: %s %s%s", words[0],
                 cause ? "cannot be run: " : "failed", cause ? strerror(cause) : "");
    return NULL;
}

/* The user's tasks that have yet to end, one a line. */
static char *query_queue(hd_error *err)
{
    char user[32];
    snprintf(user, sizeof user, "--user=%u", (unsigned)getuid());
    return output_of((const char *[]){"squeue", "--noheader", "--all", "--array", "--format=%i",
                                      "--states=PD,CF,R,S,ST,RQ,RH,RF,RS,SI", user, NULL},
                     err);
}

static bool is_queued(const char *queue, const job *j)
{
    char line[sizeof j->task + 2];
    snprintf(line, sizeof line, "\n%s\n", j->task);
    return j->task[0] && strstr(queue, line);
}

static hd_path file_of(const hd_sweep *sweep, const job *j, const char *name)
{
    return hd_path_in(hd_point_folder(&sweep->folder, j->point->name).text, name);
}

static void write_quoted(FILE *out, const char *text)
{
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    }
    fputc('\'', out);
}

/* The script has none of the user's words but two paths. They come after a command, where sbatch
 * no longer looks for directives. */
static bool write_script(const hd_sweep *sweep, const char *path, job *const *jobs, size_t count,
                         hd_error *err)
{
    char own[PATH_MAX], *text = NULL;
    size_t size = 0;
    if (!hd_own_path(own, err))
        return false;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return hd_out_of_memory(err);
    fputs("#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%zu) point=%s ;;\n", i, jobs[i]->point->name);
    fputs("esac\nexec ", out);
    write_quoted(out, own);
    fputs(" sweep --point ", out);
    write_quoted(out, sweep->folder.path);
    fputs("/points/\"$point\"\n", out);
    bool written = fclose(out) == 0 ? hd_write_text_file(path, text, err) : hd_out_of_memory(err);
    free(text);
    return written;
}

/* Returns the job's number, or 0. The user's flags come last, and so have the last word. */
static unsigned long call_sbatch(const hd_sweep *sweep, const char *script, size_t count,
                                 hd_error *err)
{
    const hd_sweep_options *options = &sweep->options;
    hd_arena arena = {0};
    /* Slurm would read these characters of a log's path as patterns. */
    const char *logs = strpbrk(sweep->folder.path, "%\\") ? "/dev/null" : "%A_%a.log";
    const char *own[] = {
        "sbatch",
        "--parsable",
        "--job-name=heddle",
        "--ntasks=1",
        hd_arena_format(&arena, "--cpus-per-task=%u", (unsigned)hd_max(options->threads, 1)),
        hd_arena_format(&arena, "--chdir=%s/slurm", sweep->folder.path),
        hd_arena_format(&arena, "--output=%s", logs)};
    const char *array = options->jobs
                            ? hd_arena_format(&arena, "--array=0-%zu%%%u", count - 1, options->jobs)
                            : hd_arena_format(&arena, "--array=0-%zu", count - 1);
    hd_words words = {0};
    bool listed = array != NULL;
    for (size_t i = 0; listed && i < HD_COUNT_OF(own); i++)
        listed = own[i] && HD_ARRAY_PUSH(&words, own[i]);
    for (size_t i = 0; listed && i < options->sbatch_flags.count; i++)
        listed = HD_ARRAY_PUSH(&words, options->sbatch_flags.items[i]);
    listed = listed && HD_ARRAY_PUSH(&words, array) && HD_ARRAY_PUSH(&words, script) &&
             HD_ARRAY_PUSH(&words, NULL);
    char *answer = listed || hd_out_of_memory(err) ? output_of(words.items, err) : NULL;
    unsigned long number = answer ? strtoul(answer, NULL, 10) : 0;
    if (answer && !number)
        hd_error_set(err, HD_ERR_HOST, "--slurm: sbatch gave no job number");
    free(answer);
    free((void *)words.items);
    hd_arena_release(&arena);
    return number;
}

static bool submit_array(const hd_sweep *sweep, job *const *jobs, size_t count, hd_error *err)
{
    hd_path folder = hd_path_in(sweep->folder.path, "slurm");
    hd_path script = hd_path_in(folder.text, "job.sh");
    for (size_t i = 0; i < count; i++)
        if (!hd_sweep_prepare(sweep, jobs[i]->point, (uint32_t)hd_max(sweep->options.threads, 1),
                              err))
            return false;
    if (!hd_make_folder(folder.text, err) || !write_script(sweep, script.text, jobs, count, err))
        return false;
    unsigned long number = call_sbatch(sweep, script.text, count, err);
    for (size_t i = 0; number && i < count; i++) {
        snprintf(jobs[i]->task, sizeof jobs[i]->task, "%lu_%zu", number, i);
        if (!hd_write_text_file(file_of(sweep, jobs[i], "slurm-task").text, jobs[i]->task, err))
            return false;
    }
    if (number && !sweep->options.quiet)
        hd_say("submitted job %lu, an array of %zu", number, count);
    return number != 0;
}

static bool submit(const hd_sweep *sweep, job *jobs, const char *queue, hd_error *err)
{
    job *array[ARRAY_TASKS];
    size_t count = 0;
    for (size_t i = 0; i < sweep->missing.count; i++) {
        jobs[i].point = sweep->missing.items[i];
        FILE *in = fopen(file_of(sweep, &jobs[i], "slurm-task").text, "re");
        if (in && !fgets(jobs[i].task, sizeof jobs[i].task, in))
            jobs[i].task[0] = '\0';
        if (in)
            fclose(in);
        if (!is_queued(queue, &jobs[i]))
            array[count++] = &jobs[i];
        if (count == ARRAY_TASKS || (count && i + 1 == sweep->missing.count)) {
            if (!submit_array(sweep, array, count, err))
                return false;
            count = 0;
        }
    }
    return true;
}

/* queue may be NULL. Returns how many have yet to end. */
static size_t collect(hd_sweep *sweep, job *jobs, const char *queue)
{
    size_t left = 0;
    for (job *j = jobs; j < jobs + sweep->missing.count; j++) {
        if (!j->point)
            continue;
        bool lost = queue && j->gone && !is_queued(queue, j);
        j->gone = queue ? !is_queued(queue, j) : j->gone;
        if (lost || access(file_of(sweep, j, "outcome.json").text, F_OK) == 0) {
            hd_sweep_collect(sweep, j->point);
            j->point = NULL;
        }
        left += j->point != NULL;
    }
    return left;
}

static bool await_jobs(hd_sweep *sweep, job *jobs, hd_error *err)
{
    long pause = FIRST_PAUSE_MS;
    for (unsigned round = 1, failures = 0;; round++) {
        hd_sweep_pause(sweep, pause);
        pause = (long)hd_min((uint64_t)(pause + pause / 8), LONGEST_PAUSE_MS);
        bool asks = round % PAUSES_TO_A_QUERY == 0 && !sweep->interruption;
        char *queue = asks ? query_queue(err) : NULL;
        failures = queue ? 0 : failures + asks;
        size_t left = collect(sweep, jobs, queue);
        free(queue);
        if (left && (sweep->interruption || failures == MOST_FAILED_QUERIES))
            hd_say("the jobs go on: the same command collects them, and scancel ends them");
        if (!left || sweep->interruption || failures == MOST_FAILED_QUERIES)
            return !left || sweep->interruption;
    }
}

bool hd_sweep_on_slurm(hd_sweep *sweep, hd_error *err)
{
    job *jobs = calloc(sweep->missing.count, sizeof *jobs);
    char *queue = jobs || hd_out_of_memory(err) ? query_queue(err) : NULL;
    bool sound = queue && submit(sweep, jobs, queue, err) && await_jobs(sweep, jobs, err);
    free(queue);
    free(jobs);
    return sound;
}
