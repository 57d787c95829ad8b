/* Bytes on their way to a destination, which sees nothing of them until output_publish. A regular file is replaced
 * by a rename. A device or a pipe is written in place, from a scratch file if the bytes outgrow one block. */
#pragma once

#include <sys/stat.h>

#include "base/span.h"
#include "io/temporary.h"

enum output_kind { OUTPUT_FILE, OUTPUT_IN_PLACE, OUTPUT_MEMORY, OUTPUT_SCRATCH };

struct output {
  enum output_kind kind;
  const char *path;
  struct temporary temporary;
  struct ring *ring;
  uint8_t *block; /* the bytes after the first `flushed` */
  size_t used, capacity;
  uint64_t flushed;
  uint32_t blocks_written, ring_writes;
  int device; /* the destination, while it is written in place */
  bool has_device, exists, is_published;
  struct stat status; /* of the destination, if it exists */
};

/* The path "-" is standard output, and NULL is memory. */
void output_open(struct output *output, struct arena *arena, struct name_guard *guard, const char *path);

/* For bytes that are only read back. */
void output_open_scratch(struct output *output, struct arena *arena, struct name_guard *guard);

static inline uint64_t output_size(const struct output *output) { return output->flushed + output->used; }

void output_append(struct output *output, const void *data, size_t size);
void output_zeros(struct output *output, uint64_t size);

/* Says that about so many bytes will be appended. */
void output_expect(struct output *output, uint64_t size);

/* Appends zeros that patches will replace, which must reach the last byte; and settles the output. */
void output_reserve(struct output *output, uint64_t size);

/* These two reach bytes appended earlier. */
void output_patch(struct output *output, uint64_t offset, const void *data, size_t size);
void output_read(struct output *output, uint64_t offset, void *data, size_t size);

/* Waits for the writes in flight. Until the next change, any thread may then read, or patch bytes of its own. */
void output_settle(struct output *output);
void output_read_settled(const struct output *output, uint64_t offset, void *data, size_t size,
                         struct failure *failure);

void output_patch_settled(const struct output *output, uint64_t offset, const void *data, size_t size,
                          struct failure *failure);

/* Frees the cached pages of a large file that the output will replace, so that the rename need not. Any thread may. */
void output_forget_replaced(const struct output *output);

/* Starts to store the bytes before `end`, if the rename would otherwise do that for all of them: ext4 does when it
 * replaces a file. Any thread may. */
void output_start_storing(const struct output *output, uint64_t end);

/* Appends all of `source` to `output`. */
void output_copy(struct output *output, struct output *source);

void output_publish(struct output *output);

/* Discards what was not published. Never fails, and accepts a zeroed output. */
void output_close(struct output *output);

/* Creates the folders that lead to a file. */
void make_parent_folders(struct arena *arena, const char *path);

/* The file that a rename must replace: what a symbolic link names, even if that does not exist yet. */
const char *follow_links(struct arena *arena, const char *path);
