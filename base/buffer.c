#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_grow(struct buffer *buffer, size_t extra) {
  enum { SHORTEST = 64 };
  if (likely(!buffer->capacity && !buffer->length && extra < SHORTEST)) {
    buffer->data = arena_allocate(buffer->arena, SHORTEST);
    buffer->capacity = SHORTEST;
    return;
  }
  if (extra > SIZE_MAX / 4) fail(buffer->arena->failure, FAILURE_MEMORY, "out of memory");
  struct growth growth = {buffer->length, buffer->length + extra + 1, max_u64(SHORTEST, 2 * buffer->capacity)};
  struct room room = arena_grow(buffer->arena, buffer->data, growth);
  buffer->data = room.memory;
  buffer->capacity = room.size;
}

void buffer_uleb(struct buffer *buffer, uint64_t value) {
  for (; value >= 0x80; value >>= 7) buffer_byte(buffer, (uint8_t)(value | 0x80));
  buffer_byte(buffer, (uint8_t)value);
}

void buffer_sleb(struct buffer *buffer, int64_t value) {
  for (; !fits_signed(value, 7); value >>= 7) buffer_byte(buffer, (uint8_t)(value | 0x80));
  buffer_byte(buffer, (uint8_t)(value & 0x7f));
}

void buffer_print(struct buffer *buffer, const char *format, ...) {
  if (!buffer->data) buffer_grow(buffer, 0);
  for (;;) {
    size_t room = buffer->capacity - buffer->length;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf((char *)buffer->data + buffer->length, room, format, arguments);
    va_end(arguments);
    ensure(buffer->arena->failure, size >= 0);
    if ((size_t)size < room) {
      buffer->length += (size_t)size;
      return;
    }
    buffer_grow(buffer, (size_t)size);
  }
}
