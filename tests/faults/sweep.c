/* sweep FOLDER INPUT THREADS: compiles INPUT to FOLDER/out.o again and again, failing each allocation and each system
 * call in turn. The output must be the old one or the whole new one, and nothing may be left over. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dagmill.h"
#include "io/input.h"
#include "sched/atomics.h"

enum fault { FAIL_ONCE, FAIL_FROM_THEN_ON, INTERRUPT, SHORTEN, FAULT_KINDS };

static enum fault fault;
static uint64_t is_armed, calls, chosen, bytes_held, errors_reported;

static bool is_due(void) {
  if (!load_relaxed(&is_armed)) return false;
  uint64_t call = fetch_add(&calls, 1);
  return fault == FAIL_FROM_THEN_ON ? call >= chosen : call == chosen;
}

static bool fails(int error) {
  if (!is_due() || fault >= INTERRUPT) return false;
  errno = error;
  return true;
}

/* For a call that moves `size` bytes, and may move fewer. */
static bool transfer_fails(size_t *size, int error) {
  if (!is_due()) return false;
  if (fault == SHORTEN) *size -= *size / 2;
  errno = fault == INTERRUPT ? EINTR : error;
  return fault != SHORTEN;
}

#define WRAP(type, name, parameters, arguments, condition, result) \
  type __real_##name parameters;                                   \
  type __wrap_##name parameters;                                   \
  type __wrap_##name parameters { return (condition) ? (result) : __real_##name arguments; }

WRAP(int, open64, (const char *path, int flags, int mode), (path, flags, mode), fails(EMFILE), -1)
WRAP(int, fstat64, (int file, struct stat *status), (file, status), fails(EIO), -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), fails(EACCES), -1)
WRAP(int, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags), fails(EDQUOT),
     -1)
WRAP(void *, mmap64, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), fails(ENOMEM), MAP_FAILED)
WRAP(ssize_t, read, (int file, void *data, size_t size), (file, data, size), transfer_fails(&size, EIO), -1)
WRAP(ssize_t, pread64, (int file, void *data, size_t size, off_t offset), (file, data, size, offset),
     transfer_fails(&size, EIO), -1)
WRAP(ssize_t, pwrite64, (int file, const void *data, size_t size, off_t offset), (file, data, size, offset),
     transfer_fails(&size, ENOSPC), -1)
WRAP(int, io_uring_queue_init, (unsigned size, struct io_uring *ring, unsigned flags), (size, ring, flags),
     fails(ENOMEM), -ENOMEM)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument),
     (thread, attributes, start, argument), fails(EAGAIN), EAGAIN)

/* Shortens the request itself, so that the kernel reports a short completion. */
static bool submission_fails(struct io_uring *ring) {
  struct io_uring_sqe *entry = &ring->sq.sqes[(ring->sq.sqe_tail - 1) & *ring->sq.kring_mask];
  size_t size = entry->len;
  bool has_failed = transfer_fails(&size, EAGAIN);
  entry->len = (uint32_t)size;
  return has_failed;
}
WRAP(int, io_uring_submit, (struct io_uring * ring), (ring), submission_fails(ring), -errno)

static void *allocate(void *context, size_t size, int worker) {
  (void)context, (void)worker;
  if (fails(ENOMEM)) return NULL;
  fetch_add(&bytes_held, (int64_t)size);
  return malloc(size);
}

static void release(void *context, void *memory, size_t size) {
  (void)context;
  fetch_add(&bytes_held, -(int64_t)size);
  free(memory);
}

static void count_error(void *context, const struct dagmill_diagnostic *diagnostic) {
  (void)context;
  errors_reported += diagnostic->severity == DAGMILL_ERROR;
}

static void require(bool condition, const char *what) {
  if (condition) return;
  fprintf(stderr, "fault %d at call %llu: expected %s\n", fault, (unsigned long long)chosen, what);
  exit(1);
}

static unsigned count_entries(const char *path) {
  DIR *folder = opendir(path);
  unsigned count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static enum dagmill_status compile(const char *input, unsigned threads) {
  errors_reported = 0;
  struct dagmill_pool *pool =
      dagmill_pool_create(&(struct dagmill_pool_settings){threads, 0, {allocate, release, NULL}, {0}});
  if (!pool) return DAGMILL_NO_MEMORY;
  struct dagmill_job job = {.input_path = input, .output_path = "out.o"};
  enum dagmill_status status = dagmill_compile(pool, &job, 1, &(struct dagmill_run){.diagnostic = count_error});
  require(dagmill_pool_abandon(pool), "no temporary name");
  dagmill_pool_destroy(pool);
  require(errors_reported == (status != DAGMILL_OK), "one message for a failure, and none otherwise");
  return status;
}

static void try_fault(const char *input, unsigned threads, struct span whole, struct arena *arena) {
  FILE *old = fopen("out.o", "w");
  fputs("old", old);
  fclose(old);
  unsigned descriptors = count_entries("/proc/self/fd"), files = count_entries(".");
  calls = 0;
  store_relaxed(&is_armed, true);
  enum dagmill_status status = compile(input, threads);
  store_relaxed(&is_armed, false);
  require(!status || (fault < INTERRUPT && (status == DAGMILL_NO_MEMORY || status == DAGMILL_SYSTEM_ERROR)),
          "another status");
  require(!bytes_held, "all memory back");
  require(count_entries("/proc/self/fd") == descriptors && count_entries(".") == files, "no file left over");
  struct input result = {0};
  input_open(&result, arena, "out.o");
  require(span_equal(result.bytes, status ? SPAN("old") : whole), "the old output or the whole new one");
  input_close(&result);
}

int main(int count, char **words) {
  static struct failure failure;
  static struct arena arena;
  static struct input whole;
  arena_init(&arena, &system_allocator, &failure);
  if (setjmp(failure.jump)) require(false, failure.message);
  require(count == 4 && chdir(words[1]) == 0, "a folder, an input and a thread count");
  unsigned threads = (unsigned)strtoul(words[3], NULL, 10), runs = 0;
  require(compile(words[2], threads) == DAGMILL_OK && rename("out.o", "whole.o") == 0, "a clean run to succeed");
  input_open(&whole, &arena, "whole.o");
  for (fault = 0; fault < FAULT_KINDS; fault++)
    for (chosen = 0, calls = 1; chosen < calls; chosen++, runs++) try_fault(words[2], threads, whole.bytes, &arena);
  printf("%u\n", runs);
  return 0;
}
