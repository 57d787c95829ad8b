/* LLVM's bitstream container: nested blocks of records, which abbreviations may pack. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "ir/make/errors.h"

enum block_id {
  BLOCK_INFO = 0,
  BLOCK_MODULE = 8,
  BLOCK_ATTRIBUTE_LISTS,
  BLOCK_ATTRIBUTE_GROUPS,
  BLOCK_CONSTANTS,
  BLOCK_FUNCTION,
  BLOCK_IDENTIFICATION,
  BLOCK_VALUE_NAMES,
  BLOCK_METADATA,
  BLOCK_ATTACHMENTS,
  BLOCK_TYPES,
  BLOCK_BUNDLE_TAGS = 21,
  BLOCK_METADATA_KINDS,
  BLOCK_STRINGS,
  BLOCK_SYNC_SCOPES = 26,
  BLOCK_ID_COUNT
};

/* A field's value is `literal | (bits & mask)`, continued in further chunks if `bits & more`. */
struct bit_field {
  uint64_t literal;
  uint32_t mask, more, width;
};

struct abbreviation {
  const struct bit_field *fields; /* the record's code, its scalars, then an array's element */
  uint32_t scalar_count;          /* with the code */
  enum { TAIL_NONE, TAIL_ARRAY, TAIL_CHARACTERS, TAIL_BLOB, TAIL_UNUSABLE } tail;
};

typedef ARRAY(struct abbreviation) abbreviation_array;

struct bit_stream {
  const uint8_t *data;
  size_t size, last_word; /* the offset of the last 8 bytes */
  abbreviation_array predefined[BLOCK_ID_COUNT];
  uint64_t predefined_from; /* they hold only for blocks that start after this bit */
};

struct bit_place {
  uint64_t start, end; /* in bits */
  uint32_t id, width;
};

#define CODE_SUBBLOCK UINT32_MAX

/* A reader of one block, with its current entry. It points into itself, so it cannot be copied. */
struct bit_block {
  const struct bit_stream *stream;
  struct arena *arena;
  uint64_t position, end;
  uint64_t defined_until; /* where the last definition of an abbreviation ends, or 0 */
  uint32_t width, id_mask;
  abbreviation_array abbreviations;

  uint32_t code; /* the record's, or CODE_SUBBLOCK */
  uint32_t count, capacity;
  uint64_t *operands; /* valid until the next entry */
  struct span blob;
  struct bit_place subblock;
  uint64_t storage[48];
};

static inline void bit_open_with(struct bit_block *block, const struct bit_stream *stream, struct bit_place place,
                                 abbreviation_array abbreviations, struct arena *arena) {
  block->stream = stream;
  block->arena = arena;
  block->position = place.start;
  block->end = place.end;
  block->defined_until = 0;
  block->width = place.width;
  block->id_mask = (uint32_t)((1ULL << place.width) - 1);
  block->abbreviations = abbreviations;
  block->abbreviations.capacity = abbreviations.count; /* so that adding to a shared list copies it */
  block->operands = block->storage;
  block->capacity = COUNT_OF(block->storage);
  block->count = 0;
  block->blob = (struct span){0};
}

static inline void bit_open(struct bit_block *block, const struct bit_stream *stream, struct bit_place place,
                            struct arena *arena) {
  bool has_predefined = place.id < BLOCK_ID_COUNT && place.start > stream->predefined_from;
  bit_open_with(block, stream, place, has_predefined ? stream->predefined[place.id] : (abbreviation_array){0}, arena);
}

/* Reads the next record, or steps over the next subblock. False at the block's end. */
bool bit_next(struct bit_block *block);

/* Like bit_next, but a record whose code is below 64 and has no bit in `wanted` may be left without its operands. */
bool bit_skim(struct bit_block *block, uint64_t wanted);

/* The code of the next record, or 0 if there is none. Where the block stands afterwards is not defined. */
uint32_t bit_peek_code(struct bit_block *block);

/* Reads a block info block into the stream. */
void bit_read_block_info(struct bit_stream *stream, struct bit_place place, struct arena *arena);

/* Reads one 6-bit-chunk number, for the tables that blobs hold. */
uint64_t bit_read_number(const struct bit_stream *stream, uint64_t *position, struct arena *arena);

/* The operands from `first` on, as bytes in the arena. */
struct span bit_text(const struct bit_block *block, uint32_t first, uint64_t count);

static inline struct span bit_rest(const struct bit_block *block, uint32_t first) {
  return bit_text(block, first, block->count - min_u32(first, block->count));
}

_Noreturn void bit_corrupt(struct arena *arena, const char *what) __attribute__((cold));

static inline void bit_need(const struct bit_block *block, uint64_t count) {
  if (unlikely(block->count < count)) bit_corrupt(block->arena, "a record is too short");
}

/* 0 if the record is shorter. */
static inline uint64_t bit_optional(const struct bit_block *block, uint32_t index) {
  return index < block->count ? block->operands[index] : 0;
}

/* The sign is in the lowest bit; "minus zero" is the least number. */
static inline uint64_t bit_signed(uint64_t encoded) {
  if (!(encoded & 1)) return encoded >> 1;
  return encoded == 1 ? 1ULL << 63 : -(encoded >> 1);
}
