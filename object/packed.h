/* Fragments as flat bytes, in which they wait for their commit and travel in shards. The layout is the build's own:
 * whoever stores the bytes must record the build. */
#pragma once

#include "object/fragment.h"
#include "object/options.h"

/* Reads packed records, which start at a multiple of 8 bytes. Whatever does not fit fails as damaged. */
struct unpacker {
  uint8_t *next, *end;
  struct arena *arena;
};

void pack_number(struct buffer *packed, uint64_t number);
void pack_span(struct buffer *packed, struct span bytes);
uint64_t unpack_number(struct unpacker *unpacker);
struct span unpack_span(struct unpacker *unpacker);

void pack_options(struct buffer *packed, const struct options *options);
void unpack_options(struct unpacker *unpacker, struct options *options);

void pack_fragment(struct buffer *packed, const struct fragment *fragment);

/* The fragment points into the packed bytes. */
void unpack_fragment(struct unpacker *unpacker, const struct object_context *context, struct fragment *fragment);

/* Whether every index and offset in it is in range. */
bool is_valid_fragment(const struct fragment *fragment);

/* Fails as damaged unless it is valid. */
void check_unpacked(const struct unpacker *unpacker, const struct fragment *fragment);
