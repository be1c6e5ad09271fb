/* Limits are found in mock trees of /proc and /sys. */
#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cgroups.h"
#include "gpuj2k/gpuj2k.h"

static char root[] = "/tmp/gpuj2k-cgroups-XXXXXX";

static void make_root(void) { cr_assert_not_null(mkdtemp(root)); }

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void) { nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

TestSuite(cgroups, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void expect_limits(uint64_t cores, uint64_t bytes) {
    uint64_t limits[CGROUP_RESOURCES];
    cgroup_limits(root, limits);
    cr_assert_eq(limits[CGROUP_CORES], cores);
    cr_assert_eq(limits[CGROUP_MEMORY_BYTES], bytes);
}

Test(cgroups, the_lowest_limit_on_the_way_up_wins_in_version_2) {
    expect_limits(UINT64_MAX, UINT64_MAX);
    put("proc/self/cgroup", "0::/jobs/a:b/step\n");
    put("proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                               "30 20 0:26 / /sys/c\\040g rw shared:4 - cgroup2 cgroup2 rw\n");
    put("sys/c g/jobs/a:b/step/cpu.max", "max 100000\n");
    put("sys/c g/jobs/a:b/step/memory.max", "max\n");
    put("sys/c g/jobs/other/memory.max", "1\n");
    put("sys/memory.max", "1\n");
    expect_limits(UINT64_MAX, UINT64_MAX);
    put("sys/c g/jobs/a:b/cpu.max", "800000 100000\n");
    put("sys/c g/jobs/cpu.max", "250000 100000\n");
    put("sys/c g/jobs/a:b/memory.max", "5000000000\n");
    put("sys/c g/memory.max", "6000000000\n");
    expect_limits(3, 5000000000);
    put("sys/c g/cpu.max", "1000 100000\n");
    put("sys/c g/jobs/memory.high", "4096\n");
    expect_limits(1, 4096);
}

Test(cgroups, version_1_has_a_hierarchy_for_each_controller) {
    put("proc/self/cgroup",
        "5:cpuset:/x\n4:memory:/m/n\n3:cpu,cpuacct:/c\n1:name=systemd:/x\n0::/x\n");
    put("proc/self/mountinfo", "31 30 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                               "32 30 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                               "33 30 0:29 / /cg/memory rw - cgroup cgroup rw,memory\n"
                               "34 30 0:30 / /cg/unified rw - cgroup2 cgroup2 rw\n");
    put("cg/cpuset/cpu.cfs_quota_us", "1\n");
    put("cg/cpuset/cpu.cfs_period_us", "1\n");
    put("cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    put("cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("cg/cpu,cpuacct/c/cpu.cfs_quota_us", "200000\n");
    put("cg/cpu,cpuacct/c/cpu.cfs_period_us", "50000\n");
    put("cg/memory/m/n/memory.limit_in_bytes", "9223372036854771712\n");
    put("cg/memory/m/memory.limit_in_bytes", "1073741824\n");
    expect_limits(4, 1 << 30);
}

Test(cgroups, a_container_sees_only_its_own_branch) {
    put("proc/self/cgroup", "4:memory:/pod/abc/inner\n3:cpu:/pod/abcdef\n");
    put("proc/self/mountinfo", "32 30 0:28 /pod/abc /cg/cpu ro - cgroup cgroup rw,cpu\n"
                               "33 30 0:29 /pod/abc /cg/memory ro - cgroup cgroup rw,memory\n");
    put("cg/cpu/cpu.cfs_quota_us", "1\n");
    put("cg/cpu/cpu.cfs_period_us", "1\n");
    put("cg/memory/inner/memory.limit_in_bytes", "9000\n");
    put("cg/memory/memory.limit_in_bytes", "8000\n");
    expect_limits(UINT64_MAX, 8000);
    put("cg/memory/inner/memory.stat", "cache 5\nhierarchical_memory_limit 7000\n");
    expect_limits(UINT64_MAX, 7000);
}

Test(cgroups, malformed_files_set_no_limit) {
    put("proc/self/cgroup", "\nnonsense\n0::/\n");
    put("proc/self/mountinfo",
        "\n1 - cgroup2\n1 2 - cgroup2 a b\n3 2 0:1 / /cg rw - cgroup2 a rw\n");
    put("cg/cpu.max", "5 0\n");
    put("cg/memory.max", "");
    expect_limits(UINT64_MAX, UINT64_MAX);
    put("cg/memory.max", "77\n");
    expect_limits(UINT64_MAX, 77);
    put("proc/self/cgroup", "0::/../outside\n");
    expect_limits(UINT64_MAX, UINT64_MAX);
}

Test(cgroups, a_codec_takes_the_threads_that_the_machine_reports) {
    gpuj2k_machine machine = GPUJ2K_INIT(gpuj2k_machine);
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    const gpuj2k_config config = {.struct_size = sizeof config, .backend = GPUJ2K_CPU};
    gpuj2k_codec *codec;
    cr_assert(!gpuj2k_get_machine(&machine) && !gpuj2k_codec_create(&config, &codec, NULL) &&
              !gpuj2k_codec_usage(codec, &usage));
    uint64_t limits[CGROUP_RESOURCES];
    cgroup_limits("", limits);
    cr_assert(machine.threads == usage.threads && machine.memory_bytes > 0 &&
              machine.memory_bytes <= limits[CGROUP_MEMORY_BYTES]);
    cr_assert_eq(gpuj2k_get_machine(NULL), GPUJ2K_E_ARGUMENT);
    gpuj2k_codec_destroy(codec);
}
