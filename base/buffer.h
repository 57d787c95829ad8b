/* Bytes or text under construction, in an arena. Start with `struct buffer buffer = {.arena = arena}`. */
#pragma once

#include "base/arena.h"
#include "base/span.h"

struct buffer {
  uint8_t *data;
  size_t length, capacity;
  struct arena *arena;
};

void buffer_grow(struct buffer *buffer, size_t extra);

/* Appends `size` uninitialized bytes and returns them. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size) {
  if (unlikely(size >= buffer->capacity - buffer->length)) buffer_grow(buffer, size);
  buffer->length += size;
  return buffer->data + buffer->length - size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size) {
  if (size) memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_byte(struct buffer *buffer, uint8_t byte) { *buffer_extend(buffer, 1) = byte; }
static inline void buffer_zeros(struct buffer *buffer, size_t size) { memset(buffer_extend(buffer, size), 0, size); }
static inline void buffer_text(struct buffer *buffer, const char *text) { buffer_append(buffer, text, strlen(text)); }

static inline struct span buffer_span(const struct buffer *buffer) {
  return (struct span){(const char *)buffer->data, buffer->length};
}

/* Writes the low `size` bytes (1 to 8) of a number. */
static inline void store_integer(uint8_t *to, uint64_t value, unsigned size, bool big_endian) {
  if (big_endian) value = __builtin_bswap64(value) >> (64 - 8 * size);
  if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) value = __builtin_bswap64(value);
  memcpy(to, &value, size);
}

static inline uint64_t load_integer(const uint8_t *from, unsigned size, bool big_endian) {
  uint64_t value = 0;
  memcpy(&value, from, size);
  if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) value = __builtin_bswap64(value);
  return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline void buffer_integer(struct buffer *buffer, uint64_t value, unsigned size, bool big_endian) {
  store_integer(buffer_extend(buffer, size), value, size, big_endian);
}

void buffer_uleb(struct buffer *buffer, uint64_t value);
void buffer_sleb(struct buffer *buffer, int64_t value);

/* Appends text, and leaves a zero after it that the length does not count. */
void buffer_print(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
