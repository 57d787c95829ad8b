/* Fragments as flat bytes, in which they wait for their commit and travel in shards. Stored shards hold this layout,
 * so extend it only in ways under which their bytes keep their meaning. */
#pragma once

#include "object/fragment.h"

/* Reads packed records, which start at a multiple of 8 bytes. Whatever does not fit fails as damaged. */
struct unpacker {
  uint8_t *next, *end;
  struct arena *arena;
};

void pack_number(struct buffer *packed, uint64_t number);
void pack_span(struct buffer *packed, struct span bytes);
uint64_t unpack_number(struct unpacker *unpacker);
struct span unpack_span(struct unpacker *unpacker);
void *unpack_raw(struct unpacker *unpacker, uint64_t size);

void pack_fragment(struct buffer *packed, const struct fragment *fragment);

/* The fragment points into the packed bytes. */
void unpack_fragment(struct unpacker *unpacker, const struct object_context *context, struct fragment *fragment);

/* Whether every index and offset in it is in range. */
bool is_valid_fragment(const struct fragment *fragment);

/* Fails as damaged unless it is valid. */
void check_unpacked(const struct unpacker *unpacker, const struct fragment *fragment);
