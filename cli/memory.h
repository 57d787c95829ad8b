/* The command's allocator: jemalloc, with an arena for each worker. */
#pragma once

#include "dagmill.h"

/* Zeroed hooks, which mean malloc, in a build without jemalloc. Call it once. */
struct dagmill_allocator command_allocator(void);

/* malloc, for the small things that are not in an arena. */
void *allocate_or_exit(size_t size) __attribute__((returns_nonnull));
