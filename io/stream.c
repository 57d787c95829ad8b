#include "io/stream.h"

enum { LARGEST_CHUNK = 256 << 10, SMALLEST_HOLE = 4096 };

static void add_chunk(struct stream *stream, struct output *scratch, size_t size) {
  struct arena *arena = scratch->temporary.arena;
  struct stream_chunk *last = stream->last, *chunk = arena_new(arena, struct stream_chunk, 1);
  if (last && last->capacity >= LARGEST_CHUNK && last->capacity >= size) {
    last->scratch_offset = output_size(scratch);
    output_append(scratch, last->data, last->used);
    chunk->data = last->data;
    chunk->capacity = last->capacity;
    last->data = NULL;
  } else {
    chunk->capacity = max_u64(size, last ? min_u64(2 * last->capacity, LARGEST_CHUNK) : 0);
    chunk->data = arena_allocate(arena, chunk->capacity);
  }
  *(last ? &last->next : &stream->first) = chunk;
  stream->last = chunk;
}

uint8_t *stream_extend(struct stream *stream, struct output *scratch, size_t size) {
  if (size > stream_room(stream) || !stream->last) add_chunk(stream, scratch, size);
  stream->last->used += size;
  return stream->last->data + stream->last->used - size;
}

void stream_append(struct stream *stream, struct output *scratch, const uint8_t *data, size_t size) {
  for (size_t done = 0, step; done < size; done += step) {
    step = min_u64(size - done, stream_room(stream) ? stream_room(stream) : LARGEST_CHUNK);
    memcpy(stream_extend(stream, scratch, step), data + done, step);
  }
}

void stream_zeros(struct stream *stream, struct output *scratch, uint64_t size) {
  if (!size) return;
  if (size < SMALLEST_HOLE) {
    memset(stream_extend(stream, scratch, size), 0, size);
    return;
  }
  if (!stream->last) add_chunk(stream, scratch, 0);
  stream->last->zeros += size;
}

void stream_read(const struct stream_chunk *chunk, const struct output *scratch, uint8_t *data,
                 struct failure *failure) {
  if (!chunk->data)
    output_read_settled(scratch, chunk->scratch_offset, data, chunk->used, failure);
  else if (chunk->used)
    memcpy(data, chunk->data, chunk->used);
}
