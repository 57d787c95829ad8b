/* Bytes that someone else owns, with no terminator. */
#pragma once

#include <string.h>

#include "base/bits.h"

struct span {
  const char *data;
  size_t length;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})

/* For "%.*s". */
#define SPAN_ARGUMENTS(span) (int)(span).length, ((span).data ? (span).data : "")

static inline struct span span_of(const char *text) { return (struct span){text, strlen(text)}; }

static inline bool span_starts_with(struct span span, struct span prefix) {
  return span.length >= prefix.length && (!prefix.length || memcmp(span.data, prefix.data, prefix.length) == 0);
}

static inline bool span_equal(struct span a, struct span b) { return a.length == b.length && span_starts_with(a, b); }
static inline bool span_is(struct span span, const char *text) { return span_equal(span, span_of(text)); }

/* Removes `prefix` from the front of the span, if it is there. */
static inline bool span_take(struct span *span, const char *prefix) {
  struct span wanted = span_of(prefix);
  if (!wanted.length || !span_starts_with(*span, wanted)) return !wanted.length;
  *span = (struct span){span->data + wanted.length, span->length - wanted.length};
  return true;
}

/* Removes and returns all up to the first `separator`, and drops the separator. */
static inline struct span span_split(struct span *rest, char separator) {
  const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
  struct span head = {rest->data, found ? (size_t)(found - rest->data) : rest->length};
  *rest = found ? (struct span){found + 1, rest->length - head.length - 1} : (struct span){0};
  return head;
}
