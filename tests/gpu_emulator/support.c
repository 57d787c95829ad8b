#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("gpu-emulator: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  fflush(NULL);
  _exit(1);
}

void *allocate(size_t size, int fill) {
  void *memory = fill ? malloc(size + 1) : calloc(size + 1, 1);
  if (!memory) fail("no memory for %zu bytes", size);
  return fill ? memset(memory, fill, size) : memory;
}

char *read_all(int descriptor, size_t *size) {
  size_t capacity = 0;
  char *text = NULL;
  *size = 0;
  for (;;) {
    if (*size == capacity) {
      capacity = 2 * capacity + 65536;
      char *larger = realloc(text, capacity);
      if (!larger) fail("no memory for %zu bytes", capacity);
      text = larger;
    }
    ssize_t count = read(descriptor, text + *size, capacity - *size);
    if (count < 0) fail("cannot read: %s", strerror(errno));
    if (count == 0) break;
    *size += (size_t)count;
  }
  close(descriptor);
  text[*size] = 0;
  return text;
}

char *read_file(const char *path, size_t *size) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("%s: %s", path, strerror(errno));
  return read_all(descriptor, size);
}

/* Most patterns already differ in the letters before their first wildcard. */
static bool matches_one(const char *pattern, size_t length, const char *name) {
  size_t same = 0;
  while (same < length && pattern[same] == name[same]) same++;
  if (same == length) return !name[same];
  if (pattern[same] != '*' && pattern[same] != '?' && pattern[same] != '[') return false;
  char rest[64] = "";
  memcpy(rest, pattern + same, (size_t)least((int64_t)(length - same), sizeof rest - 1));
  return fnmatch(rest, name + same, 0) == 0;
}

bool matches(const char *patterns, const char *name) {
  while (*patterns) {
    size_t length = strchrnul(patterns, ' ') - patterns;
    if (matches_one(patterns, length, name)) return true;
    patterns += length + (patterns[length] == ' ');
  }
  return false;
}
