/* The contents of a section whose place in the file is not known yet: appended now, read once at the end. A stream
 * keeps about half a megabyte in memory and moves the rest to a scratch output. A zeroed stream is empty. */
#pragma once

#include "base/buffer.h"
#include "io/output.h"

struct stream_chunk {
  struct stream_chunk *next;
  uint8_t *data; /* NULL if the bytes are in the scratch output */
  uint64_t scratch_offset;
  size_t used, capacity;
  uint64_t zeros; /* that follow */
};

struct stream {
  struct stream_chunk *first, *last;
};

/* How many bytes still fit in the last chunk. */
static inline size_t stream_room(const struct stream *stream) {
  return stream->last && !stream->last->zeros ? stream->last->capacity - stream->last->used : 0;
}

/* Appends `size` uninitialized bytes that will stay together in one chunk. */
uint8_t *stream_extend(struct stream *stream, struct output *scratch, size_t size);
void stream_append(struct stream *stream, struct output *scratch, const uint8_t *data, size_t size);
void stream_zeros(struct stream *stream, struct output *scratch, uint64_t size);

/* Copies a chunk's bytes to `data`. Any thread may, once the scratch output is settled. */
void stream_read(const struct stream_chunk *chunk, const struct output *scratch, uint8_t *data,
                 struct failure *failure);
