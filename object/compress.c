/* SHF_COMPRESSED debug sections. The workers compress portions, which join into one stream: zstd's frames may follow
 * one another, and so may deflate's blocks once they are flushed to a whole byte. */
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "object/object.h"

enum { PORTION_SIZE = 1 << 20, LEVEL = 3, BYTES_PER_COST = 4, ELF_ZLIB = 1, ELF_ZSTD = 2 };

struct portion {
  struct object_section *section;
  const struct chunk *first, *end; /* `end` is NULL for a section's last portion */
  uint64_t start, size;
};

struct compressor {
  struct parallel_for loop;
  struct object *object;
  enum debug_compression method;
  ARRAY(struct portion) portions;

  /* Of the section that is being joined. */
  struct stretch *first, *last;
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

/* The portion's Adler-32 comes first. */
static void deflate_portion(struct buffer *out, struct span bytes, bool is_last, struct arena *arena) {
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

static void compress_portion(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena) {
  const struct compressor *compressor = (const struct compressor *)loop;
  const struct portion *portion = &compressor->portions.items[item];
  struct buffer bytes = {.arena = arena};
  buffer_grow(&bytes, portion->size);
  struct chunk_reader reader = {compressor->object, .window.arena = arena};
  buffer_zeros(&bytes, chunk_start(portion->first) - portion->start);
  read_contents(&reader, portion->first, portion->end, &bytes);
  buffer_zeros(&bytes, portion->size - bytes.length);
  if (compressor->method == COMPRESS_ZLIB) {
    deflate_portion(out, buffer_span(&bytes), !portion->end, arena);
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
  struct chunk *chunk = arena_raw(arena, struct chunk, 1);
  *chunk = (struct chunk){
      .stored.data = arena_copy(arena, bytes.data, bytes.length), .offset = compressor->size, .size = bytes.length};
  struct stretch *stretch = arena_raw(arena, struct stretch, 1);
  *stretch = (struct stretch){.first = chunk};
  if (compressor->last) compressor->last->first->next = chunk;
  *(compressor->last ? &compressor->last->next : &compressor->first) = stretch;
  compressor->last = stretch;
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
  compressor->last = NULL;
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
  section->compressed = compressor->first;
  section->size = compressor->size;
  section->alignment = format_word_size(compressor->object->context->format);
  section->spec.flags |= SHF_COMPRESSED;
}

static void join_portion(struct parallel_for *loop, uint32_t item, struct span bytes) {
  struct compressor *compressor = (struct compressor *)loop;
  const struct portion *portion = &compressor->portions.items[item];
  if (!portion->start) start_section(compressor, portion->section);
  if (compressor->method == COMPRESS_ZLIB) {
    uLong own = load_integer((const uint8_t *)bytes.data, 4, false);
    compressor->checksum = adler32_combine(compressor->checksum, own, (z_off_t)portion->size);
    bytes = (struct span){bytes.data + 4, bytes.length - 4};
  }
  append(compressor, bytes);
  if (!portion->end) finish_section(compressor, portion->section);
}

static void cut_portions(struct compressor *compressor, struct object_section *section) {
  if (!section->stretches) return;
  struct portion portion = {.section = section, .first = section->stretches->first};
  for (const struct stretch *stretch = section->stretches; stretch; stretch = stretch->next) {
    portion.end = stretch_end(stretch);
    portion.size = (portion.end ? chunk_start(portion.end) : section->size) - portion.start;
    if (portion.end && portion.size < PORTION_SIZE) continue;
    array_push(compressor->object->arena, &compressor->portions, portion);
    portion = (struct portion){.section = section, .first = portion.end, .start = portion.start + portion.size};
  }
  compressor->loop.cost += section->size / BYTES_PER_COST;
}

void object_compress(struct object *object, struct executor *executor) {
  struct compressor compressor = {
      .loop = {.produce = compress_portion, .consume = join_portion}, .object = object, .method = object->compression};
  array_for_each (each, &object->sections) {
    const struct section *spec = &(*each)->spec;
    if (span_starts_with(spec->name, SPAN(".debug_")) && !(spec->flags & SHF_ALLOC)) cut_portions(&compressor, *each);
  }
  compressor.loop.count = compressor.portions.count;
  if (compressor.loop.count) executor->run(executor, &compressor.loop);
}
