/* SHF_COMPRESSED debug sections. The workers compress slices, which join into one stream: zstd's frames may follow one
 * another, and so may deflate's blocks once they are flushed to a whole byte. */
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "object/object.h"

enum { SLICE_SIZE = 1 << 20, LEVEL = 3, BYTES_PER_COST = 4, ELF_ZLIB = 1, ELF_ZSTD = 2 };

struct slice {
  struct object_section *section;
  const struct stream_chunk *first, *end; /* `end` is NULL for a section's last slice */
  uint64_t start, size;
};

struct compressor {
  struct parallel_for loop;
  struct object *object;
  enum debug_compression method;
  ARRAY(struct slice) slices;

  /* Of the section that is being joined. */
  struct stream result;
  uint64_t size;
  uLong checksum;
};

static void *allocate_for_zlib(void *arena, uInt count, uInt size) {
  return arena_allocate(arena, (size_t)count * size);
}

static void leave_to_arena(void *arena, void *memory) {
  (void)arena;
  (void)memory;
}

/* The slice's Adler-32 comes first. */
static void deflate_slice(struct buffer *out, struct span bytes, bool is_last, struct arena *arena) {
  enum { MEMORY_LEVEL = 8, FLUSH_ROOM = 16 };
  z_stream stream = {.zalloc = allocate_for_zlib, .zfree = leave_to_arena, .opaque = arena};
  if (bytes.length > INT32_MAX) fail(arena->failure, FAILURE_UNSUPPORTED, "a debug section has a hole of 2 GiB");
  int status = deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
  ensure(arena->failure, status == Z_OK);
  stream.next_in = (const Bytef *)bytes.data;
  stream.avail_in = (uInt)bytes.length;
  buffer_integer(out, adler32(1, stream.next_in, stream.avail_in), 4, false);
  stream.avail_out = (uInt)deflateBound(&stream, bytes.length) + FLUSH_ROOM;
  stream.next_out = buffer_extend(out, stream.avail_out);
  status = deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  ensure(arena->failure, status == (is_last ? Z_STREAM_END : Z_OK) && stream.avail_out);
  out->length -= stream.avail_out;
}

static void compress_slice(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena) {
  const struct compressor *compressor = (const struct compressor *)loop;
  const struct slice *slice = &compressor->slices.items[item];
  struct buffer bytes = {.arena = arena};
  buffer_grow(&bytes, slice->size);
  for (const struct stream_chunk *chunk = slice->first; chunk != slice->end; chunk = chunk->next) {
    object_read_chunk(compressor->object, slice->section, chunk, slice->start + bytes.length, &bytes);
    buffer_zeros(&bytes, chunk->zeros);
  }
  if (compressor->method == COMPRESS_ZLIB) {
    deflate_slice(out, buffer_span(&bytes), !slice->end, arena);
    return;
  }
  size_t room = ZSTD_compressBound(bytes.length);
  size_t size = ZSTD_compress(buffer_extend(out, room), room, bytes.data, bytes.length, LEVEL);
  if (ZSTD_isError(size)) fail(arena->failure, FAILURE_MEMORY, "zstd: %s", ZSTD_getErrorName(size));
  out->length -= room - size;
}

/* It stays in memory, as the workers are still reading the scratch output. */
static void append(struct compressor *compressor, struct span bytes) {
  struct arena *arena = compressor->object->arena;
  struct stream_chunk *chunk = arena_new(arena, struct stream_chunk, 1);
  chunk->data = arena_copy(arena, bytes.data, bytes.length);
  chunk->used = chunk->capacity = bytes.length;
  *(compressor->result.last ? &compressor->result.last->next : &compressor->result.first) = chunk;
  compressor->result.last = chunk;
  compressor->size += bytes.length;
}

static void start_section(struct compressor *compressor, const struct object_section *section) {
  const struct object_format *format = compressor->object->context->format;
  struct buffer header = {.arena = compressor->object->arena};
  buffer_integer(&header, compressor->method == COMPRESS_ZLIB ? ELF_ZLIB : ELF_ZSTD, 4, format->is_big_endian);
  if (format->is_64_bit) buffer_zeros(&header, 4);
  buffer_integer(&header, section->size, format_word_size(format), format->is_big_endian);
  buffer_integer(&header, section->alignment, format_word_size(format), format->is_big_endian);
  if (compressor->method == COMPRESS_ZLIB) buffer_text(&header, "\x78\x5e"); /* RFC 1950: deflate, 32 KiB, fast */
  compressor->result = (struct stream){0};
  compressor->size = 0;
  compressor->checksum = 1;
  append(compressor, buffer_span(&header));
}

/* A section that would not shrink stays as it is. */
static void finish_section(struct compressor *compressor, struct object_section *section) {
  uint8_t checksum[4];
  store_integer(checksum, compressor->checksum, sizeof checksum, true);
  if (compressor->method == COMPRESS_ZLIB) append(compressor, (struct span){(const char *)checksum, sizeof checksum});
  if (compressor->size >= section->size) return;
  section->bytes = compressor->result;
  section->size = compressor->size;
  section->alignment = format_word_size(compressor->object->context->format);
  section->spec.flags |= SHF_COMPRESSED;
  section->fixups.count = section->links.count = 0;
}

static void join_slice(struct parallel_for *loop, uint32_t item, struct span bytes) {
  struct compressor *compressor = (struct compressor *)loop;
  const struct slice *slice = &compressor->slices.items[item];
  if (!slice->start) start_section(compressor, slice->section);
  if (compressor->method == COMPRESS_ZLIB) {
    uLong own = load_integer((const uint8_t *)bytes.data, 4, false);
    compressor->checksum = adler32_combine(compressor->checksum, own, (z_off_t)slice->size);
    bytes = (struct span){bytes.data + 4, bytes.length - 4};
  }
  append(compressor, bytes);
  if (!slice->end) finish_section(compressor, slice->section);
}

static void cut_slices(struct compressor *compressor, struct object_section *section) {
  struct slice slice = {.section = section, .first = section->bytes.first};
  for (const struct stream_chunk *chunk = slice.first; chunk; chunk = chunk->next) {
    slice.size += chunk->used + chunk->zeros;
    if (chunk->next && slice.size < SLICE_SIZE) continue;
    slice.end = chunk->next;
    array_push(compressor->object->arena, &compressor->slices, slice);
    slice = (struct slice){.section = section, .first = slice.end, .start = slice.start + slice.size};
  }
  compressor->loop.cost += section->size / BYTES_PER_COST;
}

void object_compress(struct object *object, struct executor *executor) {
  struct compressor compressor = {
      .loop = {.produce = compress_slice, .consume = join_slice}, .object = object, .method = object->compression};
  array_for_each (each, &object->sections) {
    const struct section *spec = &(*each)->spec;
    if (span_starts_with(spec->name, SPAN(".debug_")) && !(spec->flags & SHF_ALLOC)) cut_slices(&compressor, *each);
  }
  compressor.loop.count = compressor.slices.count;
  if (compressor.loop.count) executor->run(executor, &compressor.loop);
}
