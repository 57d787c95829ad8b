#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/search.h"

enum { MEMORY_LIMIT = 64 << 20, CACHE_LIMIT = 1 << 20 };

static const struct kind {
  const char *name;
  bool (*run)(struct span input, struct arena *arena);
} kinds[] = {{"bitcode", fuzz_module},   {"text", fuzz_module},      {"assembly", fuzz_assembly},
             {"shards", fuzz_shards},    {"cache", fuzz_cache},      {"archives", fuzz_archive},
             {"flags", fuzz_flag_files}, {"profiles", fuzz_profiles}};

static const struct kind *kind;
static char scratch[4096], last_error[2048];

void report_finding(const char *what) {
  fprintf(stderr, "finding: %s\n", what);
  abort();
}

struct span take_file(struct span *files) {
  struct span file = span_take_until(files, FILE_SEPARATOR);
  if (file.data) return file;
  file = *files;
  *files = (struct span){file.data + file.length, 0};
  return file;
}

const char *scratch_path(struct arena *arena, const char *name) {
  struct buffer path = {.arena = arena};
  buffer_print(&path, "%s/inner/%s", scratch, name);
  return (const char *)path.data;
}

/* Emptying the file first would make some file systems write it to the disk. */
void write_file(const char *path, struct span contents) {
  int file = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  expect(write(file, contents.data, contents.length) == (ssize_t)contents.length);
  expect(!ftruncate(file, (off_t)contents.length) && !close(file));
}

static void *allocate(void *used, size_t size, int worker) {
  (void)worker;
  if (size > MEMORY_LIMIT - *(size_t *)used) return NULL;
  *(size_t *)used += size;
  return malloc(size);
}

static void release(void *used, void *memory, size_t size) {
  *(size_t *)used -= size;
  free(memory);
}

static void check_diagnostic(void *errors, const struct dagmill_diagnostic *diagnostic) {
  expect(strlen(diagnostic->text) >= strlen(diagnostic->message));
  if (diagnostic->severity != DAGMILL_ERROR) return;
  expect(*diagnostic->message);
  snprintf(last_error, sizeof last_error, "%s", diagnostic->text);
  if (getenv("FUZZ_ERRORS")) fputs(diagnostic->text, stderr);
  ++*(unsigned *)errors;
}

bool run_job(struct arena *arena, struct dagmill_job *job, const char *cache, const char *const *shards, size_t count) {
  size_t used = 0;
  unsigned errors = 0;
  struct dagmill_pool *pool =
      dagmill_pool_create(&(struct dagmill_pool_settings){.threads = 1, .allocator = {allocate, release, &used}});
  struct dagmill_run run = {check_diagnostic, .context = &errors, .cache_folder = cache, .cache_limit = CACHE_LIMIT};
  enum dagmill_status status =
      count ? dagmill_merge(pool, shards, count, job, &run) : dagmill_compile(pool, job, 1, &run);
  if (status == DAGMILL_INTERNAL_ERROR) report_finding(last_error);
  expect(errors == (status != DAGMILL_OK));
  void *output = job->output ? arena_copy(arena, job->output, job->output_size) : NULL;
  dagmill_release_output(pool, job);
  job->output = output;
  dagmill_pool_destroy(pool);
  expect(!used);
  return !status;
}

bool fuzz_one(struct span input) {
  static struct failure failure;
  static struct arena arena;
  if (setjmp(failure.jump)) report_finding(failure.message);
  if (!arena.failure) arena_init(&arena, &system_allocator, &failure);
  arena_reset(&arena, 1 << 20);
  return kind->run(input, &arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_one((struct span){(const char *)data, size});
  return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  return remove(path);
}

static void remove_scratch(void) { nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

int LLVMFuzzerInitialize(int *count, char ***words) {
  (void)count, (void)words;
  const char *name = getenv("FUZZ_KIND"), *temporary = getenv("TMPDIR");
  for (size_t i = 0; name && i < COUNT_OF(kinds); i++)
    if (!strcmp(name, kinds[i].name)) kind = &kinds[i];
  if (!kind) report_finding("FUZZ_KIND names no target");
  snprintf(scratch, sizeof scratch, "%s/dagmill-fuzz-XXXXXX", temporary ? temporary : "/tmp");
  /* Two levels, so that ".." is ours too. */
  int folder = mkdtemp(scratch) ? open(scratch, O_RDONLY) : -1;
  expect(!mkdirat(folder, "inner", S_IRWXU) && !close(folder));
  return atexit(remove_scratch);
}
