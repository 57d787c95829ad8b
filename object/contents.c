/* A section's final bytes, a chunk at a time and on any thread. */
#include "object/object.h"

/* A field may lie across two chunks. */
static void put_field(const struct object *object, struct span chunk, int64_t at, uint64_t value, unsigned size) {
  uint8_t field[8], *data = (uint8_t *)chunk.data;
  store_integer(field, value, size, object->context->format->is_big_endian);
  if (likely(at >= 0 && (uint64_t)at + size <= chunk.length)) {
    memcpy(data + at, field, size);
    return;
  }
  for (unsigned i = 0; i < size; i++)
    if ((uint64_t)(at + i) < chunk.length) data[at + i] = field[i];
}

/* Sets `low` to the first of the sorted fields that may reach `start`. */
#define seek_field(low, fields, start)                    \
  for (uint32_t high = (fields)->count; low < high;) {    \
    uint32_t middle = low + (high - low) / 2;             \
    if ((fields)->items[middle].offset + 8ULL <= (start)) \
      low = middle + 1;                                   \
    else                                                  \
      high = middle;                                      \
  }

static void apply_fixups(const struct object *object, const struct object_section *section, struct span chunk,
                         uint64_t start) {
  uint32_t at = 0;
  seek_field(at, &section->fixups, start);
  for (; at < section->fixups.count && section->fixups.items[at].offset < start + chunk.length; at++) {
    const struct fixup *fixup = &section->fixups.items[at];
    if (fixup->size) put_field(object, chunk, (int64_t)(fixup->offset - start), (uint64_t)fixup->addend, fixup->size);
  }
}

static void apply_links(const struct object *object, const struct object_section *section, struct span chunk,
                        uint64_t start, struct failure *failure) {
  uint32_t at = 0;
  seek_field(at, &section->links, start);
  for (; at < section->links.count && section->links.items[at].offset < start + chunk.length; at++) {
    const struct link *link = &section->links.items[at];
    struct numbered_place place = object_numbered_place(object, link->number);
    if (place.section != section->number)
      fail(failure, FAILURE_INPUT, "the debug information refers to a node that cannot stand there");
    put_field(object, chunk, (int64_t)(link->offset - start), place.offset + link->addend, 4);
  }
}

void object_read_chunk(const struct object *object, const struct object_section *section,
                       const struct stream_chunk *chunk, uint64_t start, struct buffer *out) {
  uint8_t *data = buffer_extend(out, chunk->used);
  stream_read(chunk, object->scratch, data, out->arena->failure);
  struct span bytes = {(const char *)data, chunk->used};
  apply_fixups(object, section, bytes, start);
  apply_links(object, section, bytes, start, out->arena->failure);
}
