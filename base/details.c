#include "base/details.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_FIELD = 460 };

static char *print_field(char *to, struct span field) {
  for (size_t i = 0; i < min_u64(field.length, LONGEST_FIELD); i++)
    *to++ = (char)((uint8_t)field.data[i] < ' ' ? ' ' : field.data[i]);
  *to++ = '\t';
  return to;
}

void print_details(char text[DETAILS_SIZE], const struct details *details) {
  const uint64_t numbers[] = {details->topic,  details->cookie,     details->line,
                              details->column, details->frame_size, details->frame_limit};
  const struct span fields[] = {details->file, details->symbol, details->callee, details->note};
  char *to = text;
  for (size_t i = 0; i < COUNT_OF(numbers); i++)
    to += snprintf(to, (size_t)(text + DETAILS_SIZE - to), "%" PRIu64 "\t", numbers[i]);
  for (size_t i = 0; i < COUNT_OF(fields); i++) to = print_field(to, fields[i]);
  *to = 0;
}

static uint64_t take_number(struct span *text) {
  struct span digits = span_split(text, '\t');
  uint64_t number = 0;
  for (size_t i = 0; i < digits.length; i++) number = number * 10 + (digits.data[i] & 15U);
  return number;
}

struct details take_details(struct span *text) {
  struct details details = {0};
  if (!text->length || !memchr(text->data, '\t', text->length)) return details;
  uint64_t topic = take_number(text);
  details.topic = topic < TOPIC_COUNT ? (enum topic)topic : TOPIC_OTHER;
  uint64_t *numbers[] = {&details.cookie, &details.line, &details.column, &details.frame_size, &details.frame_limit};
  struct span *fields[] = {&details.file, &details.symbol, &details.callee, &details.note};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) *numbers[i] = take_number(text);
  for (size_t i = 0; i < COUNT_OF(fields); i++) *fields[i] = span_split(text, '\t');
  return details;
}
