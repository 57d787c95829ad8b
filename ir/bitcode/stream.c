#include "ir/bitcode/stream.h"

enum { END_BLOCK, ENTER_SUBBLOCK, DEFINE_ABBREVIATION, UNABBREVIATED, FIRST_ABBREVIATION };
enum { ENCODING_FIXED = 1, ENCODING_CHUNKS, ENCODING_ARRAY, ENCODING_CHARACTER, ENCODING_BLOB };

/* LLVM's longest abbreviations have about twenty. Literal fields take no bits, so without a limit a small file could
 * hold any number of operands. */
enum { MAX_FIELDS = 40 };

enum { LARGEST_CODE = INT32_MAX };

#define INLINE static inline __attribute__((always_inline))

/* Kept in registers while a record is read. `window` holds the `available` bits before `limit`. Bits past the end of
 * the input read as zeros, and the position is checked once for each record. */
struct cursor {
  const struct bit_stream *stream;
  uint64_t window, limit;
  int available;
};

enum { WINDOW_BITS = 57 };

void bit_corrupt(struct arena *arena, const char *what) { invalid(arena, "the bitcode is corrupt: %s", what); }

INLINE uint64_t peek(const struct bit_stream *stream, uint64_t position) {
  if (likely(position / 8 <= stream->last_word))
    return load_integer(stream->data + position / 8, 8, false) >> position % 8;
  uint64_t shift = position - 8 * stream->last_word;
  return shift < 64 ? load_integer(stream->data + stream->last_word, 8, false) >> shift : 0;
}

INLINE struct cursor cursor_at(const struct bit_stream *stream, uint64_t position) {
  return (struct cursor){stream, peek(stream, position), position + WINDOW_BITS, WINDOW_BITS};
}

INLINE uint64_t position_of(const struct cursor *cursor) { return cursor->limit - (uint64_t)cursor->available; }

INLINE void require(struct cursor *cursor, int bits) {
  if (cursor->available < bits) *cursor = cursor_at(cursor->stream, position_of(cursor));
}

INLINE uint64_t consume(struct cursor *cursor, unsigned width) {
  uint64_t bits = cursor->window;
  cursor->window >>= width;
  cursor->available -= (int)width;
  return bits;
}

INLINE uint32_t read_fixed(struct cursor *cursor, unsigned width) {
  require(cursor, (int)width);
  return (uint32_t)(consume(cursor, width) & ((1ULL << width) - 1));
}

/* Continues a number whose first chunk is not its last. Chunks past 64 bits end it. */
INLINE uint64_t read_more_chunks(struct cursor *cursor, uint64_t value, unsigned width, uint64_t mask) {
  unsigned shift = width - 1;
  uint64_t bits;
  do {
    require(cursor, (int)width);
    bits = consume(cursor, width);
    value |= (bits & mask) << shift;
    shift += width - 1;
  } while (bits & (mask + 1) && shift < 64);
  return value;
}

INLINE uint64_t read_chunks(struct cursor *cursor, unsigned width) {
  uint64_t mask = low_mask(width - 1), bits = read_fixed(cursor, width);
  return bits > mask ? read_more_chunks(cursor, bits & mask, width, mask) : bits;
}

INLINE uint32_t skip(struct cursor *cursor, unsigned width, uint32_t result) {
  consume(cursor, width);
  return result;
}

/* In 6-bit chunks, like nearly all operands. Up to four of them need no loop. */
INLINE uint64_t read_number(struct cursor *cursor) {
  require(cursor, 12);
  uint32_t bits = (uint32_t)cursor->window;
  if (!(bits & 1 << 5)) return consume(cursor, 6) & 31;
  uint32_t value = (bits & 31) | (bits >> 1 & 31 << 5);
  if (!(bits & 1 << 11)) return skip(cursor, 12, value);
  require(cursor, 24);
  bits = (uint32_t)cursor->window;
  value |= bits >> 2 & 31 << 10;
  if (!(bits & 1 << 17)) return skip(cursor, 18, value);
  if (!(bits & 1 << 23)) return skip(cursor, 24, value | (bits >> 3 & 31 << 15));
  return read_more_chunks(cursor, consume(cursor, 6) & 31, 6, 31);
}

INLINE uint64_t read_field(struct cursor *cursor, const struct bit_field *field) {
  if (field->more == 1 << 5) return read_number(cursor);
  require(cursor, (int)field->width);
  uint32_t bits = (uint32_t)consume(cursor, field->width);
  uint64_t value = field->literal | (bits & field->mask);
  return bits & field->more ? read_more_chunks(cursor, value, field->width, field->mask) : value;
}

uint64_t bit_read_number(const struct bit_stream *stream, uint64_t *position, struct arena *arena) {
  struct cursor cursor = cursor_at(stream, *position);
  uint64_t value = read_number(&cursor);
  if (position_of(&cursor) > 8 * stream->size) bit_corrupt(arena, "a number runs past the end");
  *position = position_of(&cursor);
  return value;
}

static void grow_operands(struct bit_block *block, uint64_t position, uint32_t kept, uint64_t extra, uint32_t width) {
  if (position > block->end || extra > (block->end - position) / width || extra > UINT32_MAX / 2 - MAX_FIELDS)
    bit_corrupt(block->arena, "a record is longer than its block");
  block->capacity = (uint32_t)max_u64(kept + extra, min_u64(2ULL * block->capacity, 1 << 20));
  uint64_t *operands = arena_raw(block->arena, uint64_t, block->capacity);
  memcpy(operands, block->operands, kept * sizeof *operands);
  block->operands = operands;
}

static struct bit_field define_scalar(const struct bit_block *block, struct cursor *cursor, uint32_t encoding) {
  uint64_t width = encoding == ENCODING_CHARACTER ? 6 : read_chunks(cursor, 5);
  if (width > 32 || (encoding == ENCODING_CHUNKS && width == 1)) bit_corrupt(block->arena, "a field has a bad width");
  struct bit_field field = {.mask = (uint32_t)low_mask((unsigned)width), .width = (uint32_t)width};
  if (encoding == ENCODING_CHUNKS && width) {
    field.mask >>= 1;
    field.more = field.mask + 1;
  }
  return field;
}

static void define_abbreviation(struct bit_block *block) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  uint64_t count = read_chunks(&cursor, 5);
  if (!count || count > MAX_FIELDS) bit_corrupt(block->arena, "an abbreviation has a bad length");
  struct bit_field *fields = arena_raw(block->arena, struct bit_field, count), *field = fields;
  struct abbreviation abbreviation = {fields, (uint32_t)count, TAIL_NONE};
  bool is_usable = true;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t encoding = read_fixed(&cursor, 1) ? 0 : read_fixed(&cursor, 3) | 8;
    if (!encoding) {
      *field++ = (struct bit_field){.literal = read_chunks(&cursor, 8)};
    } else if ((encoding &= 7) == ENCODING_FIXED || encoding == ENCODING_CHUNKS) {
      *field++ = define_scalar(block, &cursor, encoding);
    } else if (encoding == ENCODING_CHARACTER) {
      *field++ = define_scalar(block, &cursor, encoding);
      is_usable &= abbreviation.tail == TAIL_ARRAY;
      abbreviation.tail = TAIL_CHARACTERS;
    } else if (encoding == ENCODING_ARRAY || encoding == ENCODING_BLOB) {
      is_usable &= i && !abbreviation.tail && i + (encoding == ENCODING_ARRAY ? 2 : 1) == count;
      abbreviation.tail = encoding == ENCODING_ARRAY ? TAIL_ARRAY : TAIL_BLOB;
      abbreviation.scalar_count = i;
    } else {
      bit_corrupt(block->arena, "an abbreviation has a bad field");
    }
  }
  /* Zig defines one with an array in the middle, and LLVM objects only when a record uses it. */
  static const struct bit_field no_code = {0};
  if (!is_usable) abbreviation = (struct abbreviation){&no_code, 1, TAIL_UNUSABLE};
  block->defined_until = block->position = position_of(&cursor);
  array_push(block->arena, &block->abbreviations, abbreviation);
}

static void step_over_subblock(struct bit_block *block) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  uint64_t id = read_chunks(&cursor, 8), width = read_chunks(&cursor, 4);
  cursor = cursor_at(block->stream, align_up(position_of(&cursor), 32));
  uint64_t length = 32ULL * read_fixed(&cursor, 32);
  block->subblock =
      (struct bit_place){position_of(&cursor), position_of(&cursor) + length, (uint32_t)id, (uint32_t)width};
  if (block->subblock.end > 8 * block->stream->size && block->end == 8 * block->stream->size)
    invalid(block->arena, "the bitcode is truncated: a block runs past the end of the file");
  if (block->subblock.end > block->end || width < 2 || width > 32)
    bit_corrupt(block->arena, "a block has a bad header");
  block->position = block->subblock.end;
  block->code = CODE_SUBBLOCK;
  block->count = 0;
}

static void read_blob(struct bit_block *block, uint64_t position, uint64_t length) {
  uint64_t start = align_up(position, 32);
  if (start > block->end || length > (block->end - start) / 8) bit_corrupt(block->arena, "a blob is too long");
  block->blob = (struct span){(const char *)block->stream->data + start / 8, length};
  block->position = align_up(start + 8 * length, 32);
}

static __attribute__((cold, noinline)) bool overrun(const struct bit_block *block) {
  bit_corrupt(block->arena, "a record is longer than its block");
}

static __attribute__((cold, noinline)) bool undefined_abbreviation(const struct bit_block *block) {
  bit_corrupt(block->arena, "an abbreviation is not defined");
}

static void expand_characters(uint64_t *operands, uint64_t count) {
  static const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
  for (uint64_t i = 0; i < count; i++) operands[i] = (uint8_t)characters[operands[i]];
}

static __attribute__((noinline)) bool read_tail(struct bit_block *block, const struct abbreviation *abbreviation) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  uint64_t length = read_number(&cursor);
  if (unlikely(abbreviation->tail >= TAIL_BLOB)) {
    if (abbreviation->tail == TAIL_UNUSABLE) bit_corrupt(block->arena, "a record's abbreviation has a bad field");
    read_blob(block, position_of(&cursor), length);
    return true;
  }
  struct bit_field element = abbreviation->fields[abbreviation->scalar_count];
  if (unlikely(!element.width && length > 64)) bit_corrupt(block->arena, "an array's elements have no bits");
  if (unlikely(length > block->capacity - block->count))
    grow_operands(block, position_of(&cursor), block->count, length, max_u32(element.width, 1));
  uint64_t *first = block->operands + block->count;
  for (uint64_t *operand = first; operand != first + length; operand++) *operand = read_field(&cursor, &element);
  if (unlikely(abbreviation->tail == TAIL_CHARACTERS)) expand_characters(first, length);
  block->count += (uint32_t)length;
  block->position = position_of(&cursor);
  return likely(block->position <= block->end) || overrun(block);
}

/* The entries that are no records. */
static __attribute__((noinline)) bool read_structure(struct bit_block *block) {
  for (;;) {
    struct cursor cursor = cursor_at(block->stream, block->position);
    uint32_t id = read_fixed(&cursor, block->width);
    if (id >= UNABBREVIATED) return bit_next(block);
    block->position = position_of(&cursor);
    if (block->position > block->end) bit_corrupt(block->arena, "a block has no end");
    if (id == END_BLOCK) return false;
    if (id == ENTER_SUBBLOCK) {
      step_over_subblock(block);
      return true;
    }
    define_abbreviation(block);
  }
}

static __attribute__((noinline)) bool read_long_record(struct bit_block *block, uint64_t position, uint64_t count) {
  grow_operands(block, position, 0, count, 6);
  return bit_next(block);
}

/* It only ever ends in a call, so it has few registers to save. */
bool bit_next(struct bit_block *block) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  uint32_t id = (uint32_t)consume(&cursor, block->width) & block->id_mask;
  if (id == UNABBREVIATED) {
    block->code = (uint32_t)read_number(&cursor) & LARGEST_CODE;
    uint64_t count = read_number(&cursor);
    if (unlikely(count > block->capacity)) return read_long_record(block, position_of(&cursor), count);
    block->count = (uint32_t)count;
    for (uint64_t *operand = block->operands, *end = operand + count; operand != end; operand++)
      *operand = read_number(&cursor);
    block->position = position_of(&cursor);
  } else {
    if (unlikely(id - FIRST_ABBREVIATION >= block->abbreviations.count))
      return id < UNABBREVIATED ? read_structure(block) : undefined_abbreviation(block);
    const struct abbreviation *abbreviation = &block->abbreviations.items[id - FIRST_ABBREVIATION];
    const struct bit_field *field = abbreviation->fields, *end = field + abbreviation->scalar_count;
    block->code = (uint32_t)(likely(!field->width) ? field->literal : read_field(&cursor, field)) & LARGEST_CODE;
    block->count = abbreviation->scalar_count - 1;
    for (uint64_t *operand = block->operands; ++field != end; operand++) *operand = read_field(&cursor, field);
    block->position = position_of(&cursor);
    if (abbreviation->tail) return read_tail(block, abbreviation);
  }
  return likely(block->position <= block->end) || overrun(block);
}

/* Steps over a record that has no array, as locations are, or only one of fixed-width fields, as strings and aggregates
 * are. */
static bool skim_abbreviated(struct bit_block *block, struct cursor cursor, uint32_t id, uint64_t wanted) {
  if (id - FIRST_ABBREVIATION >= block->abbreviations.count) return bit_next(block);
  const struct abbreviation *abbreviation = &block->abbreviations.items[id - FIRST_ABBREVIATION];
  const struct bit_field *code = abbreviation->fields;
  if (code->width || code->literal >= 64 || wanted >> code->literal & 1) return bit_next(block);
  if (abbreviation->tail == TAIL_NONE) {
    for (const struct bit_field *field = code, *end = code + abbreviation->scalar_count; ++field != end;) {
      do require(&cursor, (int)field->width);
      while (consume(&cursor, field->width) & field->more);
    }
    block->position = position_of(&cursor);
  } else {
    if (abbreviation->scalar_count != 1 || abbreviation->tail >= TAIL_BLOB || code[1].more) return bit_next(block);
    uint64_t length = min_u64(read_number(&cursor), block->end);
    block->position = position_of(&cursor) + length * code[1].width;
  }
  block->code = (uint32_t)code->literal;
  block->count = 0;
  return likely(block->position <= block->end) || overrun(block);
}

/* Counts the chunks that end a number, nine at a time. */
bool bit_skim(struct bit_block *block, uint64_t wanted) {
  const uint64_t lowest_bits = 0x1041041041041;
  struct cursor cursor = cursor_at(block->stream, block->position);
  uint32_t id = (uint32_t)consume(&cursor, block->width) & block->id_mask;
  if (id != UNABBREVIATED) return skim_abbreviated(block, cursor, id, wanted);
  uint64_t code = read_number(&cursor);
  if (code >= 64 || wanted >> code & 1) return bit_next(block);
  uint64_t left = read_number(&cursor), position = position_of(&cursor);
  while (left && position <= block->end) {
    uint64_t ends = ~peek(block->stream, position) >> 5 & lowest_bits, totals = ends * lowest_bits;
    uint64_t count = totals >> 48 & 63;
    if (count >= left) {
      position += trailing_zeros((totals + (32 - left) * lowest_bits) & 32 * lowest_bits) + 1;
      break;
    }
    left -= count;
    position += 54;
  }
  block->code = (uint32_t)code;
  block->count = 0;
  block->position = position;
  return likely(position <= block->end) || overrun(block);
}

uint32_t bit_peek_code(struct bit_block *block) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  if (read_fixed(&cursor, block->width) == UNABBREVIATED) return (uint32_t)read_number(&cursor) & LARGEST_CODE;
  return bit_next(block) ? block->code : 0;
}

void bit_read_block_info(struct bit_stream *stream, struct bit_place place, struct arena *arena) {
  enum { SET_BLOCK_ID = 1 };
  struct bit_block block;
  bit_open(&block, stream, place, arena);
  stream->predefined_from = place.end;
  uint64_t described = BLOCK_ID_COUNT;
  for (bool more = true; more;) {
    more = bit_next(&block);
    if (described < BLOCK_ID_COUNT && described != BLOCK_INFO)
      array_for_each (abbreviation, &block.abbreviations)
        array_push(arena, &stream->predefined[described], *abbreviation);
    block.abbreviations.count = 0;
    if (more && block.code == SET_BLOCK_ID) described = bit_optional(&block, 0);
  }
}

struct span bit_text(const struct bit_block *block, uint32_t first, uint64_t count) {
  if (first > block->count || count > block->count - first) bit_corrupt(block->arena, "a record is too short");
  char *text = arena_allocate(block->arena, count);
  const uint64_t *operands = block->operands + first;
  for (uint64_t i = 0; i < count; i++) text[i] = (char)operands[i];
  return (struct span){text, count};
}
