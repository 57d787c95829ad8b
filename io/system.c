#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

int open_file(const char *path, int flags, int mode) {
  int file;
  do file = open(path, flags | O_CLOEXEC, mode);
  while (file < 0 && errno == EINTR);
  return file;
}

int write_fully(int file, const void *data, size_t size, int64_t offset) {
  for (size_t done = 0; done < size;) {
    const char *rest = (const char *)data + done;
    ssize_t count = offset < 0 ? write(file, rest, size - done) : pwrite(file, rest, size - done, offset + (off_t)done);
    if (count > 0)
      done += (size_t)count;
    else if (!count)
      return EIO;
    else if (errno == EAGAIN)
      poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
    else if (errno != EINTR)
      return errno;
  }
  return 0;
}

void fail_system(struct failure *failure, int error, const char *action, const char *path) {
  char text[128];
  const char *cause = strerror_r(error, text, sizeof text);
  if (path) fail(failure, FAILURE_SYSTEM, "%s '%s': %s", action, path, cause);
  fail(failure, FAILURE_SYSTEM, "%s: %s", action, cause);
}
