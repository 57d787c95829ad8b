#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sched/pool.h"

#define GROUP_ROOT "/sys/fs/cgroup"

/* The text is empty if the file cannot be read. */
static void read_text(const char *folder, const char *name, char *text, size_t size) {
  char path[PATH_MAX];
  text[0] = 0;
  if ((size_t)snprintf(path, sizeof path, "%s/%s", folder, name) >= sizeof path) return;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  ssize_t length = read(file, text, size - 1);
  close(file);
  text[length < 0 ? 0 : length] = 0;
}

static uint64_t quota_in_processors(long long quota, long long period) {
  return quota > 0 && period > 0 ? (uint64_t)((quota - 1) / period + 1) : UINT64_MAX;
}

static uint64_t version_1_quota(void) {
  char quota[32], period[32];
  read_text(GROUP_ROOT, "cpu/cpu.cfs_quota_us", quota, sizeof quota);
  read_text(GROUP_ROOT, "cpu/cpu.cfs_period_us", period, sizeof period);
  return quota_in_processors(strtoll(quota, NULL, 10), strtoll(period, NULL, 10));
}

/* The tightest limit of the process's group and its ancestors. */
static uint64_t group_quota(void) {
  char groups[1024], folder[sizeof groups + sizeof GROUP_ROOT], limit[64];
  read_text("/proc/self", "cgroup", groups, sizeof groups);
  if (strncmp(groups, "0::", 3) != 0) return version_1_quota();
  (void)snprintf(folder, sizeof folder, GROUP_ROOT "%.*s", (int)strcspn(groups + 3, "\n"), groups + 3);
  uint64_t quota = UINT64_MAX;
  for (; strlen(folder) >= strlen(GROUP_ROOT); *strrchr(folder, '/') = 0) {
    read_text(folder, "cpu.max", limit, sizeof limit);
    char *period;
    long long time = strtoll(limit, &period, 10);
    quota = min_u64(quota, quota_in_processors(time, strtoll(period, NULL, 10)));
  }
  return quota;
}

unsigned usable_processors(void) {
  cpu_set_t allowed;
  long count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
  return count <= 1 ? 1 : (unsigned)min_u64((uint64_t)count, group_quota());
}
