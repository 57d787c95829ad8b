/* The files that a module's assembly names. Any thread may ask for one. Each is read once, so every function and every
 * pass sees the same bytes. */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "io/input.h"

struct included_file {
  const char *name, *path; /* as the source has it, and where it was found */
  struct input input;
};

struct included_files {
  const char *folders; /* to search after the current one, between commas */
  pthread_mutex_t lock;
  struct failure failure;
  struct arena arena;
  ARRAY(struct included_file) files;
  struct name_map by_name;
};

void included_files_init(struct included_files *included, const struct allocator *allocator, const char *folders);

/* Forgets all files; it can then be used again. Accepts a zeroed struct. */
void included_files_close(struct included_files *included);

/* The contents last until then. If the file cannot be read, returns false and fills `problem`, but for its `jump`. */
bool include_file(struct included_files *included, struct span name, struct span *contents, struct failure *problem);

/* Sorts `files` by name, once no more will be asked for. */
void sort_included_files(struct included_files *included);
