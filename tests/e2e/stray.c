/* stray.c: a plug-in with a fault, for heddle verify to find. Its policies choose well, except
 * from stray.cycle on if STRAY is "always", or is "threads" and several threads simulate. The cycle
 * at which each first did goes to the file STRAY_LOG. */
#include <heddle/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CYCLE, OWNER };
static const hd_plugin_option options[] = {
    [CYCLE] = {"cycle", 0, 0, 1 << 30, "From when"}, [OWNER] = {"owner", 0, 0, 99, "Where"}, {0}};

static bool strays(hd_policy_owner *self, uint64_t cycle)
{
    bool *has_strayed = self->state;
    if (*has_strayed || self->index != self->options[OWNER] || cycle < self->options[CYCLE])
        return *has_strayed;
    enum { LINKS_WITH_ONE_THREAD = 4 }; /* a folder's own two, the caller's and the simulator's */
    struct stat tasks;
    const char *when = getenv("STRAY");
    bool crowded = stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > LINKS_WITH_ONE_THREAD;
    if (!when || (strcmp(when, "always") != 0 && !crowded))
        return false;
    FILE *log = fopen(getenv("STRAY_LOG"), "a");
    fprintf(log, "%llu\n", (unsigned long long)cycle);
    fclose(log);
    return *has_strayed = true;
}

static unsigned choose_wave(hd_policy_owner *self, const hd_scheduler_view *view)
{
    unsigned oldest = hd_oldest_wave(view->older, view->ready);
    uint64_t others = view->ready & ~((uint64_t)1 << oldest);
    return others && strays(self, view->cycle) ? hd_oldest_wave(view->older, others) : oldest;
}

static unsigned choose_cu(hd_policy_owner *self, const hd_placement_view *view)
{
    unsigned in_turn = view->block % view->count;
    return in_turn && strays(self, view->cycle) ? 0 : in_turn;
}

static const hd_scheduler_policy scheduler = {{sizeof(bool), NULL}, choose_wave};
static const hd_placement_policy placement = {{sizeof(bool), NULL}, choose_cu};

HD_PLUGIN(.name = "stray", .options = options, .scheduler = &scheduler, .placement = &placement);
