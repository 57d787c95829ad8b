/* The bytes of a file: mapped if it is large, read if it is small or a pipe. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/span.h"

struct input {
  struct span bytes; /* aligned to 8 bytes */
  bool is_mapped;
  int descriptor; /* plus one, while the file is open */
  struct stat status;
};

/* "-" is standard input. `input` starts zeroed, and needs input_close even after a failure. */
void input_open(struct input *input, struct arena *arena, const char *path);

/* The same, but returns false and sets errno if the file cannot be opened. */
bool input_try_open(struct input *input, struct arena *arena, const char *path);
void input_close(struct input *input);

/* Gives back the pages of a part that is unlikely to be read again. It stays readable. */
void input_release(const struct input *input, struct span part);
