/* Finding text in a span. memmem must not be given the null data of an empty one. */
#pragma once

#include "base/span.h"

/* Where `text`, which is not empty, first starts, or NULL. */
static inline const char *span_find(struct span span, const char *text) {
  return span.data ? memmem(span.data, span.length, text, strlen(text)) : NULL;
}

/* Removes and returns all up to the first `separator`, and drops the separator. If there is none, it returns NULL
 * data and removes nothing. */
static inline struct span span_take_until(struct span *rest, const char *separator) {
  const char *found = span_find(*rest, separator);
  if (!found) return (struct span){0};
  struct span head = {rest->data, (size_t)(found - rest->data)};
  *rest = (struct span){found + strlen(separator), rest->length - head.length - strlen(separator)};
  return head;
}
