#include "ir/bitcode/stream.h"

enum { END_BLOCK, ENTER_SUBBLOCK, DEFINE_ABBREVIATION, UNABBREVIATED, FIRST_ABBREVIATION };
enum { ENCODING_FIXED = 1, ENCODING_CHUNKS, ENCODING_ARRAY, ENCODING_CHARACTER, ENCODING_BLOB };

/* LLVM's longest abbreviations have about twenty. Literal fields take no bits, so without a limit a small file could
 * hold any number of operands. */
enum { MAX_FIELDS = 40 };

/* Kept in registers while a record is read. Bits past the end of the input read as zeros, and the position is
 * checked once for each record. */
struct cursor {
  const uint8_t *data;
  size_t last_word;
  uint64_t position;
};

void bit_corrupt(struct arena *arena, const char *what) { invalid(arena, "the bitcode is corrupt: %s", what); }

/* At least 57 bits. */
static inline uint64_t peek(const struct cursor *cursor) {
  uint64_t byte = cursor->position / 8;
  if (likely(byte <= cursor->last_word)) return load_integer(cursor->data + byte, 8, false) >> cursor->position % 8;
  uint64_t shift = cursor->position - 8 * cursor->last_word;
  return shift < 64 ? load_integer(cursor->data + cursor->last_word, 8, false) >> shift : 0;
}

static inline uint32_t read_fixed(struct cursor *cursor, unsigned width) {
  uint32_t value = (uint32_t)(peek(cursor) & ((1ULL << width) - 1));
  cursor->position += width;
  return value;
}

/* Continues a number whose first chunk is not its last. Chunks past 64 bits end it. */
static inline uint64_t read_more_chunks(struct cursor *cursor, uint64_t value, unsigned width) {
  uint64_t more = 1ULL << (width - 1), bits;
  unsigned shift = width - 1;
  do {
    bits = peek(cursor);
    cursor->position += width;
    value |= (bits & (more - 1)) << shift;
    shift += width - 1;
  } while (bits & more && shift < 64);
  return value;
}

static inline uint64_t read_chunks(struct cursor *cursor, unsigned width) {
  uint64_t bits = peek(cursor), more = 1ULL << (width - 1), value = bits & (more - 1);
  cursor->position += width;
  if (!(bits & more)) return value;
  if (!(bits >> width & more)) {
    cursor->position += width;
    return value | (bits >> width & (more - 1)) << (width - 1);
  }
  return read_more_chunks(cursor, value, width);
}

static inline uint64_t read_field(struct cursor *cursor, const struct bit_field *field) {
  uint32_t bits = (uint32_t)peek(cursor);
  uint64_t value = field->literal | (bits & field->mask);
  cursor->position += field->width;
  return bits & field->more ? read_more_chunks(cursor, value, field->width) : value;
}

static struct cursor cursor_at(const struct bit_stream *stream, uint64_t position) {
  return (struct cursor){stream->data, stream->size - 8, position};
}

uint64_t bit_read_number(const struct bit_stream *stream, uint64_t *position, struct arena *arena) {
  struct cursor cursor = cursor_at(stream, *position);
  uint64_t value = read_chunks(&cursor, 6);
  if (cursor.position > 8 * stream->size) bit_corrupt(arena, "a number runs past the end");
  *position = cursor.position;
  return value;
}

void bit_open(struct bit_block *block, const struct bit_stream *stream, struct bit_place place, struct arena *arena) {
  block->stream = stream;
  block->arena = arena;
  block->position = place.start;
  block->end = place.end;
  block->width = place.width;
  block->abbreviations = place.id < BLOCK_ID_COUNT ? stream->predefined[place.id] : (abbreviation_array){0};
  block->abbreviations.capacity = block->abbreviations.count; /* so that adding to the shared list copies it */
  block->operands = block->storage + 1;
  block->capacity = COUNT_OF(block->storage) - 1;
  block->count = 0;
  block->blob = (struct span){0};
}

static void grow_operands(struct bit_block *block, uint64_t position, uint32_t kept, uint64_t extra, uint32_t width) {
  if (position > block->end || extra > (block->end - position) / width || extra > UINT32_MAX / 2 - MAX_FIELDS)
    bit_corrupt(block->arena, "a record is longer than its block");
  block->capacity = (uint32_t)max_u64(kept + extra, min_u64(2ULL * block->capacity, 1 << 20));
  uint64_t *operands = arena_raw(block->arena, uint64_t, (size_t)block->capacity + 1) + 1;
  memcpy(operands - 1, block->operands - 1, (kept + 1) * sizeof *operands);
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
  for (uint32_t i = 0; i < count; i++) {
    uint32_t encoding = read_fixed(&cursor, 1) ? 0 : read_fixed(&cursor, 3) | 8;
    if (!encoding) {
      *field++ = (struct bit_field){.literal = read_chunks(&cursor, 8)};
    } else if ((encoding &= 7) == ENCODING_FIXED || encoding == ENCODING_CHUNKS) {
      *field++ = define_scalar(block, &cursor, encoding);
    } else if (encoding == ENCODING_CHARACTER && abbreviation.tail == TAIL_ARRAY) {
      *field++ = define_scalar(block, &cursor, encoding);
      abbreviation.tail = TAIL_CHARACTERS;
    } else if (i && !abbreviation.tail &&
               ((encoding == ENCODING_ARRAY && i + 2 == count) || (encoding == ENCODING_BLOB && i + 1 == count))) {
      abbreviation.tail = encoding == ENCODING_ARRAY ? TAIL_ARRAY : TAIL_BLOB;
      abbreviation.scalar_count = i;
    } else {
      bit_corrupt(block->arena, "an abbreviation has a bad field");
    }
  }
  block->position = cursor.position;
  array_push(block->arena, &block->abbreviations, abbreviation);
}

static void step_over_subblock(struct bit_block *block) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  uint64_t id = read_chunks(&cursor, 8), width = read_chunks(&cursor, 4);
  cursor.position = align_up(cursor.position, 32);
  uint64_t length = 32ULL * read_fixed(&cursor, 32);
  block->subblock = (struct bit_place){cursor.position, cursor.position + length, (uint32_t)id, (uint32_t)width};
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

static void expand_characters(uint64_t *operands, uint64_t count) {
  static const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
  for (uint64_t i = 0; i < count; i++) operands[i] = (uint8_t)characters[operands[i]];
}

static inline void read_abbreviated(struct bit_block *block, struct cursor cursor, uint32_t index) {
  if (unlikely(index >= block->abbreviations.count)) bit_corrupt(block->arena, "an abbreviation is not defined");
  struct abbreviation abbreviation = block->abbreviations.items[index];
  const struct bit_field *field = abbreviation.fields, *end = field + abbreviation.scalar_count;
  uint64_t *operand = block->operands - 1;
  do *operand++ = read_field(&cursor, field++);
  while (field != end);
  uint32_t count = abbreviation.scalar_count - 1;
  block->code = (uint32_t)min_u64(block->operands[-1], CODE_SUBBLOCK - 1);
  block->count = count;
  if (abbreviation.tail) {
    uint64_t length = read_chunks(&cursor, 6);
    if (unlikely(abbreviation.tail == TAIL_BLOB)) {
      read_blob(block, cursor.position, length);
      return;
    }
    struct bit_field element = *field;
    if (unlikely(!element.width && length > 64)) bit_corrupt(block->arena, "an array's elements have no bits");
    if (unlikely(length > block->capacity - count))
      grow_operands(block, cursor.position, count, length, max_u32(element.width, 1));
    operand = block->operands + count;
    for (uint64_t i = 0; i < length; i++) operand[i] = read_field(&cursor, &element);
    if (unlikely(abbreviation.tail == TAIL_CHARACTERS)) expand_characters(operand, length);
    block->count = count + (uint32_t)length;
  }
  block->position = cursor.position;
}

static inline void read_unabbreviated(struct bit_block *block, struct cursor cursor) {
  block->code = (uint32_t)min_u64(read_chunks(&cursor, 6), CODE_SUBBLOCK - 1);
  uint64_t count = read_chunks(&cursor, 6);
  if (unlikely(count > block->capacity)) grow_operands(block, cursor.position, 0, count, 6);
  block->count = (uint32_t)count;
  for (uint64_t *operand = block->operands, *end = operand + count; operand != end; operand++)
    *operand = read_chunks(&cursor, 6);
  block->position = cursor.position;
}

bool bit_next(struct bit_block *block) {
  struct cursor cursor;
  uint32_t id;
  for (;;) {
    cursor = cursor_at(block->stream, block->position);
    id = read_fixed(&cursor, block->width);
    if (likely(id >= UNABBREVIATED)) break;
    block->position = cursor.position;
    if (block->position > block->end) bit_corrupt(block->arena, "a block has no end");
    if (id == END_BLOCK) return false;
    if (id == ENTER_SUBBLOCK) {
      step_over_subblock(block);
      return true;
    }
    define_abbreviation(block);
  }
  if (id == UNABBREVIATED)
    read_unabbreviated(block, cursor);
  else
    read_abbreviated(block, cursor, id - FIRST_ABBREVIATION);
  if (unlikely(block->position > block->end)) bit_corrupt(block->arena, "a record is longer than its block");
  return true;
}

uint32_t bit_peek_code(struct bit_block *block) {
  struct cursor cursor = cursor_at(block->stream, block->position);
  if (read_fixed(&cursor, block->width) == UNABBREVIATED)
    return (uint32_t)min_u64(read_chunks(&cursor, 6), CODE_SUBBLOCK - 1);
  return bit_next(block) ? block->code : 0;
}

void bit_read_block_info(struct bit_stream *stream, struct bit_place place, struct arena *arena) {
  enum { SET_BLOCK_ID = 1 };
  struct bit_block block;
  bit_open(&block, stream, place, arena);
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
