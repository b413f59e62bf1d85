/* The CPUs that cgroups and Slurm grant. The files are as the kernel's manuals describe them. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cpus.h"
#include "unit.h"

static void put(const char *path, const char *text)
{
    char folder[256];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static uint32_t cpus_of(const char *membership)
{
    put("member", membership);
    return hd_cgroup_cpus("member", ".");
}

static void the_least_quota_on_the_way_up_counts(void **state)
{
    (void)state;
    put("jobs/cpu.max", "650000 100000\n");
    put("jobs/7/cpu.max", "max 100000\n");
    put("jobs/7/step/cpu.max", "800000 100000\n");
    put("jobs/8/cpu.max", "20000 100000\n");
    assert_int_equal(cpus_of("0::/jobs/7/step\n"), 6);
    assert_int_equal(cpus_of("0::/jobs/8\n"), 1);
    assert_int_equal(cpus_of("0::/\nnonsense\n"), HD_MOST_CPUS);
}

static void version_1_is_read_too_and_a_container_sees_only_its_own_group(void **state)
{
    (void)state;
    put("cpu/a/cpu.cfs_quota_us", "150000\n");
    put("cpu/a/cpu.cfs_period_us", "50000\n");
    put("cpu/a/b/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cpus_of("4:cpu,cpuacct:/a/b\n0::/\n"), 3);
    assert_int_equal(cpus_of("3:cpuset:/a/b\n"), HD_MOST_CPUS);
    put("cpu/cpu.cfs_quota_us", "400000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cpus_of("1:cpu:/docker/0123\n"), 4);
}

static void slurm_lowers_the_count_and_never_raises_it(void **state)
{
    (void)state;
    unsetenv("SLURM_CPUS_PER_TASK");
    unsetenv("SLURM_CPUS_ON_NODE");
    uint32_t all = hd_usable_cpus();
    setenv("SLURM_CPUS_ON_NODE", "5000", 1);
    assert_int_equal(hd_usable_cpus(), all);
    setenv("SLURM_CPUS_PER_TASK", "1", 1);
    assert_int_equal(hd_usable_cpus(), 1);
}

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *walk)
{
    (void)entry, (void)kind, (void)walk;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_quota_on_the_way_up_counts),
        cmocka_unit_test(version_1_is_read_too_and_a_container_sees_only_its_own_group),
        cmocka_unit_test(slurm_lowers_the_count_and_never_raises_it),
    };
    char folder[] = "/tmp/heddle-cgroups-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 || failures;
}
