/* A file under construction, which replaces its destination whole or not at all. Where the file system allows, it
 * has no name until it is complete, so that no way of dying leaves it behind. */
#pragma once

#include "base/arena.h"

/* Counts the temporary names that exist, so that a signal handler can tell whether dying would leave one. Once
 * closed, it lets no new name be made. Starts zeroed. */
struct name_guard {
  uint64_t state;
};

/* Returns whether no name exists. Safe in a signal handler. */
bool name_guard_close(struct name_guard *guard);
bool name_guard_is_closed(const struct name_guard *guard);

struct temporary {
  struct arena *arena;
  struct name_guard *guard;
  const char *destination; /* NULL for a scratch file */
  char *name;              /* while it has one */
  bool is_open;
  int file;
};

/* Opens the file beside the destination, or a scratch file in $TMPDIR. A name saves work if it is brief. */
void temporary_open(struct temporary *temporary, bool is_brief);
void temporary_publish(struct temporary *temporary);

/* For a caller that makes and renames the file itself: sets `name`, unless the guard is closed. The second call says
 * that no file has that name. */
bool temporary_reserve_name(struct temporary *temporary, unsigned number);
void temporary_forget_name(struct temporary *temporary);

/* Discards the file unless it was published. Never fails, and may be repeated. */
void temporary_close(struct temporary *temporary);
