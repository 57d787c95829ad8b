#include "io/included.h"

#include <errno.h>
#include <stdlib.h>

#include "io/system.h"

void included_files_init(struct included_files *included, const struct allocator *allocator, const char *folders) {
  included->folders = folders;
  included->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  arena_init(&included->arena, allocator, &included->failure);
}

void included_files_close(struct included_files *included) {
  if (!included->folders) return;
  array_for_each (file, &included->files) input_close(&file->input);
  arena_destroy(&included->arena);
  included->files.items = NULL;
  included->files.count = included->files.capacity = 0;
  included->by_name = (struct name_map){0};
}

static const char *joined(struct arena *arena, struct span folder, struct span name) {
  struct buffer path = {.arena = arena};
  buffer_print(&path, "%.*s%s%.*s", SPAN_ARGUMENTS(folder), folder.length ? "/" : "", SPAN_ARGUMENTS(name));
  return (const char *)path.data;
}

/* A device or a pipe might never end, and could not be read again for a cache's key. */
static const char *find_path(struct included_files *included, struct span name) {
  struct stat status;
  const char *path = joined(&included->arena, span_is(name, "-") ? SPAN(".") : SPAN(""), name);
  struct span folders = span_starts_with(name, SPAN("/")) ? SPAN("") : span_of(included->folders);
  while (stat(path, &status)) {
    if (!folders.length) fail(&included->failure, FAILURE_INPUT, "there is no such file; -I adds a folder to search");
    path = joined(&included->arena, span_split(&folders, ','), name);
  }
  if (!S_ISREG(status.st_mode)) fail(&included->failure, FAILURE_INPUT, "it is not a regular file");
  return path;
}

static struct span load_file(struct included_files *included, struct span name) {
  struct arena *arena = &included->arena;
  uint32_t index = name_map_get(&included->by_name, name);
  if (index != MAP_ABSENT) return included->files.items[index].input.bytes;
  array_push(arena, &included->files,
             (struct included_file){joined(arena, SPAN(""), name), find_path(included, name), {.descriptor = 0}});
  struct included_file *file = &array_last(&included->files);
  input_open(&file->input, arena, file->path);
  *name_map_at(arena, &included->by_name, span_of(file->name)) = included->files.count - 1;
  return file->input.bytes;
}

static bool try_load(struct included_files *included, struct span name, struct span *contents) {
  if (setjmp(included->failure.jump)) return false;
  if (!name.length || memchr(name.data, 0, name.length))
    fail(&included->failure, FAILURE_INPUT, "expected a file's name");
  *contents = load_file(included, name);
  return true;
}

bool include_file(struct included_files *included, struct span name, struct span *contents, struct failure *problem) {
  pthread_mutex_lock(&included->lock);
  bool is_read = try_load(included, name, contents);
  if (!is_read) *problem = included->failure;
  pthread_mutex_unlock(&included->lock);
  return is_read;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const struct included_file *)a)->name, ((const struct included_file *)b)->name);
}

void sort_included_files(struct included_files *included) {
  if (included->files.count)
    qsort(included->files.items, included->files.count, sizeof *included->files.items, by_name);
  included->by_name = (struct name_map){0};
}
