/* The command's allocator: jemalloc, with an arena for each worker. */
#pragma once

#include "dagmill.h"

struct worker_arenas {
  unsigned numbers[DAGMILL_MAX_THREADS]; /* 0 until the worker first allocates */
};

/* Zeroed hooks, which mean malloc, in a build without jemalloc. */
struct dagmill_allocator command_allocator(struct worker_arenas *arenas);

/* malloc, for the small things that are not in an arena. */
void *allocate_or_exit(size_t size) __attribute__((returns_nonnull));
