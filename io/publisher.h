/* Creates, writes and renames small outputs through one lasting io_uring ring, while its thread does other work. Any
 * one thread at a time may use it, and must take back all outputs before it hands it on. */
#pragma once

#include "io/output.h"

enum { PUBLISHER_DEPTH = 8 }; /* outputs in flight, each of which holds a file descriptor */

struct publisher;

/* NULL if memory is short, or the kernel refuses io_uring or lacks an operation. */
struct publisher *publisher_open(const struct allocator *allocator);
void publisher_close(struct publisher *publisher, const struct allocator *allocator);

/* Whether it is a regular file whose bytes are all still in memory. */
static inline bool publisher_accepts(const struct output *output) {
  return output->kind == OUTPUT_FILE && !output->temporary.is_open;
}

unsigned publisher_count(const struct publisher *publisher);

/* There must be room. It may fail through the output's arena, and has then not taken the output. */
void publisher_start(struct publisher *publisher, struct output *output);

/* An output whose flight has ended, or NULL. Call output_publish on it: if the ring did not publish it, for whatever
 * reason, that either mends it or gives the real error. */
struct output *publisher_take(struct publisher *publisher, bool may_wait);
