/* A line ends in LF, CR LF or CR. */
#pragma once

#include "base/span.h"

static inline bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

/* The first CR or LF, or `end`. It searches in steps, so that a file without one of them is not read to its end. */
static inline const char *find_line_end(const char *at, const char *end) {
  enum { STEP = 256 };
  for (size_t size; at < end; at += size) {
    size = min_u64((size_t)(end - at), STEP);
    const char *feed = memchr(at, '\n', size), *found = memchr(at, '\r', feed ? (size_t)(feed - at) : size);
    if (found || feed) return found ? found : feed;
  }
  return end;
}

/* Removes the first line, and returns it without its end. */
static inline struct span take_line(struct span *text) {
  const char *end = text->data + text->length, *found = find_line_end(text->data, end);
  struct span line = {text->data, (size_t)(found - text->data)};
  *text = (struct span){found, (size_t)(end - found)};
  span_take(text, "\r");
  span_take(text, "\n");
  return line;
}
