/* Reads the members of a Unix archive, with GNU or BSD names. */
#pragma once

#include "base/failure.h"
#include "base/span.h"

struct archive {
  struct span rest, long_names;
  const char *path; /* for messages */
  struct failure *failure;
};

/* False if the bytes are not an archive. */
bool archive_open(struct archive *archive, struct span bytes, const char *path, struct failure *failure);

/* Skips the symbol table. False at the end. */
bool archive_next(struct archive *archive, struct span *name, struct span *contents);
