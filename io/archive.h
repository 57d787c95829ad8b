/* Reads the members of a Unix archive, with GNU or BSD names. */
#pragma once

#include "base/arena.h"

struct archive {
  struct span rest, long_names;
  const char *path; /* for messages */
  struct failure *failure;
  bool is_thin; /* its members are files of their own, and have no contents here */
};

/* False if the bytes are not an archive. */
bool archive_open(struct archive *archive, struct span bytes, const char *path, struct failure *failure);

/* Skips the symbol table. False at the end. */
bool archive_next(struct archive *archive, struct span *name, struct span *contents);

const char *thin_member_path(const struct archive *archive, struct span name, struct arena *arena);
