#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "io/system.h"

/* Unmapping interrupts every thread, which costs more than copying a small file. */
enum { SMALLEST_MAPPED = 128 << 10, READ_STEP = 64 << 10 };

static void read_all(struct input *input, struct arena *arena, int file) {
  struct buffer bytes = {.arena = arena};
  size_t expected = S_ISREG(input->status.st_mode) ? (size_t)input->status.st_size : 0;
  buffer_grow(&bytes, expected ? expected + 1 : READ_STEP);
  for (;;) {
    if (bytes.capacity - bytes.length <= 1) buffer_grow(&bytes, READ_STEP);
    ssize_t count = read(file, bytes.data + bytes.length, bytes.capacity - bytes.length - 1);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system(arena->failure, errno, "cannot read it", NULL);
    bytes.length += (size_t)count;
    if (!count || bytes.length == expected) break;
  }
  input->bytes = buffer_span(&bytes);
}

static void load(struct input *input, struct arena *arena, int file) {
  if (fstat(file, &input->status)) fail_system(arena->failure, errno, "cannot read it", NULL);
  if (S_ISDIR(input->status.st_mode))
    fail(arena->failure, FAILURE_INPUT, "this is a folder; use --out-dir to compile the modules in it");
  size_t size = (size_t)input->status.st_size;
  if (S_ISREG(input->status.st_mode) && size >= SMALLEST_MAPPED && lseek(file, 0, SEEK_CUR) == 0) {
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    input->is_mapped = mapping != MAP_FAILED;
    if (input->is_mapped) input->bytes = (struct span){mapping, size};
  }
  if (!input->is_mapped) read_all(input, arena, file);
}

bool input_try_open(struct input *input, struct arena *arena, const char *path) {
  int file = strcmp(path, "-") ? open_file(path, O_RDONLY, 0) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (file < 0) return false;
  input->descriptor = file + 1;
  load(input, arena, file);
  close(file);
  input->descriptor = 0;
  return true;
}

void input_open(struct input *input, struct arena *arena, const char *path) {
  if (!input_try_open(input, arena, path)) fail_system(arena->failure, errno, "cannot open it", NULL);
}

void input_close(struct input *input) {
  if (input->descriptor) close(input->descriptor - 1);
  if (input->is_mapped) munmap((void *)input->bytes.data, input->bytes.length);
  *input = (struct input){0};
}

void input_release(const struct input *input, struct span part) {
  if (!input->is_mapped) return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), offset = (size_t)(part.data - input->bytes.data);
  size_t start = align_up(offset, page), end = (offset + part.length) / page * page;
  if (start < end) madvise((void *)(input->bytes.data + start), end - start, MADV_DONTNEED);
}
