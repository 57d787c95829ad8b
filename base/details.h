/* What a front end needs, besides the message, to show an error or a warning in its own way. */
#pragma once

#include "base/span.h"

enum topic { TOPIC_OTHER, TOPIC_ASSEMBLY, TOPIC_DONT_CALL, TOPIC_FRAME_SIZE, TOPIC_COUNT };

struct details {
  enum topic topic;
  uint64_t cookie; /* of !srcloc, or 0 */
  uint64_t line, column;
  struct span file; /* with the line and column, from debug information */
  struct span symbol;
  struct span callee, note;
  uint64_t frame_size, frame_limit;
};

enum { DETAILS_SIZE = 2048 };

/* Details outlive their arena as a string of fields that each end in a tab. Long fields are cut short. */
void print_details(char text[DETAILS_SIZE], const struct details *details);

/* Removes them from the front of `text`, which may have none. */
struct details take_details(struct span *text);
