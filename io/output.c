#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/buffer.h"
#include "io/ring.h"
#include "io/system.h"

enum {
  FIRST_CAPACITY = 16 << 10,
  BLOCK_SIZE = 256 << 10,
  BLOCKS_BEFORE_RING = 4, /* setting a ring up costs more than writing this much directly */
  BRIEF_SIZE = 2 << 20,   /* is written in a millisecond or two */
  LINKS_FOLLOWED = 40,
};

static struct arena *arena_of(const struct output *output) { return output->temporary.arena; }

static void check_through(const struct output *output, int error, struct failure *failure) {
  if (!error) return;
  bool is_scratch = output->kind != OUTPUT_FILE;
  fail_system(failure, error, is_scratch ? "cannot write a scratch file" : "cannot write",
              is_scratch ? NULL : output->path);
}

static void check(const struct output *output, int error) { check_through(output, error, arena_of(output)->failure); }

const char *follow_links(struct arena *arena, const char *path) {
  for (unsigned depth = 0; depth < LINKS_FOLLOWED; depth++) {
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    if (length <= 0) return path;
    const char *slash = target[0] == '/' ? NULL : strrchr(path, '/');
    struct buffer next = {.arena = arena};
    buffer_print(&next, "%.*s%.*s", slash ? (int)(slash + 1 - path) : 0, path, (int)length, target);
    path = (const char *)next.data;
  }
  fail_system(arena->failure, ELOOP, "cannot write", path);
}

static bool is_standard_output(const char *path) { return !strcmp(path, "-") || !strcmp(path, "/dev/stdout"); }

void output_open(struct output *output, struct arena *arena, struct name_guard *guard, const char *path) {
  *output = (struct output){
      .kind = path ? OUTPUT_FILE : OUTPUT_MEMORY, .path = path, .temporary = {.arena = arena, .guard = guard}};
  if (!path) return;
  if (is_standard_output(path)) {
    output->kind = OUTPUT_IN_PLACE;
    return;
  }
  output->temporary.destination = path;
  output->exists = lstat(path, &output->status) == 0;
  if (output->exists && S_ISLNK(output->status.st_mode)) {
    output->exists = stat(path, &output->status) == 0;
    output->temporary.destination = follow_links(arena, path);
  }
  if (!output->exists || (S_ISREG(output->status.st_mode) && output->status.st_nlink)) return;
  if (S_ISDIR(output->status.st_mode)) check(output, EISDIR);
  output->kind = OUTPUT_IN_PLACE;
  output->temporary.destination = NULL;
}

void output_open_scratch(struct output *output, struct arena *arena, struct name_guard *guard) {
  *output = (struct output){.kind = OUTPUT_SCRATCH, .temporary = {.arena = arena, .guard = guard}};
}

static void flush(struct output *output) {
  if (!output->temporary.is_open) temporary_open(&output->temporary, false);
  if (output->blocks_written++ == BLOCKS_BEFORE_RING)
    output->ring = ring_open(arena_of(output), output->temporary.file, BLOCK_SIZE);
  output->ring_writes += output->ring != NULL;
  check(output, output->ring
                    ? ring_write(output->ring, &output->block, output->used, output->flushed)
                    : write_fully(output->temporary.file, output->block, output->used, (off_t)output->flushed));
  output->flushed += output->used;
  output->used = 0;
}

/* Returns how many of `wanted` bytes now fit in the block: at least one. */
static size_t make_room(struct output *output, uint64_t wanted) {
  if (output->used == output->capacity) {
    if (output->capacity >= BLOCK_SIZE && output->kind != OUTPUT_MEMORY) {
      flush(output);
    } else {
      size_t capacity = output->capacity ? max_u64(BLOCK_SIZE, 2 * output->capacity) : FIRST_CAPACITY;
      if (output->kind == OUTPUT_MEMORY) capacity = max_u64(capacity, output->used + wanted);
      uint8_t *block = arena_allocate(arena_of(output), capacity);
      if (output->used) memcpy(block, output->block, output->used);
      output->block = block;
      output->capacity = capacity;
    }
  }
  return min_u64(wanted, output->capacity - output->used);
}

void output_append(struct output *output, const void *data, size_t size) {
  for (size_t done = 0, step; done < size; done += step) {
    step = make_room(output, size - done);
    memcpy(output->block + output->used, (const char *)data + done, step);
    output->used += step;
  }
}

void output_zeros(struct output *output, uint64_t size) {
  while (size) {
    size_t step = make_room(output, size);
    if (output->flushed && !output->used && size > BLOCK_SIZE) {
      /* Leave a hole. The last byte is written, so that the file has its full length. */
      if (size > INT64_MAX - output->flushed) check(output, EFBIG);
      output->flushed += size - 1;
      size = step = 1;
    }
    memset(output->block + output->used, 0, step);
    output->used += step;
    size -= step;
  }
}

void output_expect(struct output *output, uint64_t size) {
  if (size > (uint64_t)BLOCKS_BEFORE_RING * BLOCK_SIZE && !output->blocks_written)
    output->blocks_written = BLOCKS_BEFORE_RING;
}

void output_reserve(struct output *output, uint64_t size) {
  if (output->kind == OUTPUT_MEMORY || (!output->flushed && output->used + size <= BLOCK_SIZE)) {
    output_zeros(output, size);
    return;
  }
  if (size > INT64_MAX - output_size(output)) check(output, EFBIG);
  if (!output->temporary.is_open) temporary_open(&output->temporary, size <= BRIEF_SIZE);
  if (!output->ring) output->blocks_written = 0;
  flush(output);
  output->flushed += size;
  output_settle(output);
}

void output_settle(struct output *output) {
  if (output->ring) check(output, ring_drain(output->ring));
}

/* How many bytes of a range are in the file rather than the block. */
static size_t flushed_part(const struct output *output, uint64_t offset, size_t size) {
  return offset < output->flushed ? min_u64(size, output->flushed - offset) : 0;
}

void output_patch(struct output *output, uint64_t offset, const void *data, size_t size) {
  if (flushed_part(output, offset, size)) output_settle(output);
  output_patch_settled(output, offset, data, size, arena_of(output)->failure);
}

void output_patch_settled(const struct output *output, uint64_t offset, const void *data, size_t size,
                          struct failure *failure) {
  size_t early = flushed_part(output, offset, size);
  check_through(output, write_fully(output->temporary.file, data, early, (off_t)offset), failure);
  if (early < size)
    memcpy(output->block + (offset + early - output->flushed), (const char *)data + early, size - early);
}

void output_forget_replaced(const struct output *output) {
  if (output->kind != OUTPUT_FILE || !output->exists || output->status.st_nlink != 1 ||
      output->status.st_size <= BRIEF_SIZE)
    return;
  int file = open_file(output->temporary.destination, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
  if (file < 0) return;
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  close(file);
}

void output_start_storing(const struct output *output, uint64_t end) {
  if (output->kind == OUTPUT_FILE && output->exists && output->flushed && end)
    sync_file_range(output->temporary.file, 0, (off_t)end, SYNC_FILE_RANGE_WRITE);
}

void output_read(struct output *output, uint64_t offset, void *data, size_t size) {
  output_settle(output);
  output_read_settled(output, offset, data, size, arena_of(output)->failure);
}

void output_read_settled(const struct output *output, uint64_t offset, void *data, size_t size,
                         struct failure *failure) {
  size_t early = flushed_part(output, offset, size);
  for (size_t done = 0; done < early;) {
    ssize_t count = pread(output->temporary.file, (char *)data + done, early - done, (off_t)(offset + done));
    if (count < 0 && errno != EINTR) fail_system(failure, errno, "cannot read a scratch file", NULL);
    if (!count) memset((char *)data + done, 0, early - done); /* a hole at the end */
    if (count >= 0) done = count ? done + (size_t)count : early;
  }
  if (early < size) memcpy((char *)data + early, output->block + (offset + early - output->flushed), size - early);
}

void output_copy(struct output *output, struct output *source) {
  for (uint64_t done = 0, step; done < output_size(source); done += step) {
    step = make_room(output, output_size(source) - done);
    output_read(source, done, output->block + output->used, step);
    output->used += step;
  }
}

static void write_in_place(struct output *output) {
  uint8_t *staging = output->flushed ? arena_allocate(arena_of(output), BLOCK_SIZE) : NULL;
  output->device = is_standard_output(output->path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 1)
                                                    : open_file(output->path, O_WRONLY | O_NOCTTY, 0);
  output->has_device = output->device >= 0;
  int error = output->has_device ? 0 : errno;
  for (uint64_t done = 0, step; !error && done < output->flushed; done += step) {
    step = min_u64(BLOCK_SIZE, output->flushed - done);
    output_read(output, done, staging, step);
    error = write_fully(output->device, staging, step, -1);
  }
  if (!error) error = write_fully(output->device, output->block, output->used, -1);
  if (error) fail_system(arena_of(output)->failure, error, "cannot write", output->path);
}

void output_publish(struct output *output) {
  if (output->kind == OUTPUT_IN_PLACE) write_in_place(output);
  if (output->kind != OUTPUT_FILE || output->is_published) return;
  if (!output->temporary.is_open) temporary_open(&output->temporary, true);
  check(output, write_fully(output->temporary.file, output->block, output->used, (off_t)output->flushed));
  output_settle(output);
  temporary_publish(&output->temporary);
}

void output_close(struct output *output) {
  if (output->ring) ring_close(output->ring);
  if (output->has_device) close(output->device);
  output->ring = NULL;
  output->has_device = false;
  temporary_close(&output->temporary);
}

void make_parent_folders(struct arena *arena, const char *path) {
  char *folder = arena_copy(arena, path, strlen(path) + 1), *last = strrchr(folder, '/');
  if (!last || last == folder) return;
  *last = 0;
  if (access(folder, F_OK) == 0) return;
  *last = '/';
  for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    if (mkdir(folder, ACCESSPERMS) && errno != EEXIST) fail_system(arena->failure, errno, "cannot create", folder);
    *slash = '/';
  }
}
