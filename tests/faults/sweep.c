/* sweep FOLDER INPUT THREADS [arenas]: compiles INPUT to FOLDER/out.o again and again, failing each allocation and each
 * system call in turn. The output must be the old one or the whole new one, and nothing may be left over. Prints how
 * many compilations failed. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dagmill.h"
#include "io/input.h"
#include "sched/atomics.h"
#include "tests/faults/inject.h"

static uint64_t bytes_held, errors_reported;

static void *allocate(void *context, size_t size, int worker) {
  (void)context, (void)worker;
  void *memory = malloc(size);
  if (memory) fetch_add(&bytes_held, (int64_t)size);
  return memory;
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
  fprintf(stderr, "fault %d at call %llu: expected %s\n", injection.fault, (unsigned long long)injection.chosen, what);
  exit(1);
}

static unsigned count_entries(const char *path) {
  DIR *folder = opendir(path);
  unsigned count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

/* A failure must leave nothing half made in the pool. */
static void reuse(struct dagmill_pool *pool, const char *input, struct span whole) {
  struct dagmill_job job = {.input_path = input};
  require(!dagmill_compile(pool, &job, 1, NULL) && span_equal((struct span){job.output, job.output_size}, whole),
          "the pool to work again");
  dagmill_release_output(pool, &job);
}

static enum dagmill_status compile(const char *input, unsigned threads, struct span whole) {
  errors_reported = 0;
  struct dagmill_pool *pool =
      dagmill_pool_create(&(struct dagmill_pool_settings){threads, 0, {allocate, release, NULL}, {0}});
  if (!pool) return DAGMILL_NO_MEMORY;
  struct dagmill_job job = {.input_path = input, .output_path = "out.o"};
  enum dagmill_status status = dagmill_compile(pool, &job, 1, &(struct dagmill_run){.diagnostic = count_error});
  store_relaxed(&injection.is_armed, false);
  if (status && injection.is_counted) reuse(pool, input, whole);
  require(dagmill_pool_abandon(pool), "no temporary name");
  dagmill_pool_destroy(pool);
  require(errors_reported == (status != DAGMILL_OK), "one message for a failure, and none otherwise");
  return status;
}

/* Returns whether the compilation failed. */
static bool try_fault(const char *input, unsigned threads, struct span whole, struct arena *arena) {
  FILE *old = fopen("out.o", "w");
  fputs("old", old);
  fclose(old);
  unsigned descriptors = count_entries("/proc/self/fd"), files = count_entries(".");
  injection.calls = 0;
  store_relaxed(&injection.is_armed, true);
  enum dagmill_status status = compile(input, threads, whole);
  store_relaxed(&injection.is_armed, false);
  require(!status || (injection.fault < INTERRUPT && (status == DAGMILL_NO_MEMORY || status == DAGMILL_SYSTEM_ERROR)),
          "another status");
  require(!bytes_held, "all memory back");
  require(count_entries("/proc/self/fd") == descriptors && count_entries(".") == files, "no file left over");
  struct input result = {0};
  input_open(&result, arena, "out.o");
  require(span_equal(result.bytes, status ? SPAN("old") : whole), "the old output or the whole new one");
  input_close(&result);
  return status;
}

static bool is_any_arena(const struct arena *arena) { return arena; }

int main(int count, char **words) {
  static struct failure failure;
  static struct arena arena;
  static struct input whole;
  arena_init(&arena, &system_allocator, &failure);
  if (setjmp(failure.jump)) require(false, failure.message);
  require(count >= 4 && chdir(words[1]) == 0, "a folder, an input and a thread count");
  unsigned threads = (unsigned)strtoul(words[3], NULL, 10), failures = 0;
  require(compile(words[2], threads, whole.bytes) == DAGMILL_OK && rename("out.o", "whole.o") == 0,
          "a clean run to succeed");
  input_open(&whole, &arena, "whole.o");
  if (count == 5) injection.is_counted = is_any_arena;
  for (; injection.fault < (injection.is_counted ? 1 : FAULT_KINDS); injection.fault++) {
    injection.chosen = 0;
    do failures += try_fault(words[2], threads, whole.bytes, &arena);
    while (injection.chosen++ < injection.calls);
  }
  printf("%u\n", failures);
  return 0;
}
