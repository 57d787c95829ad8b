#include "cli/jobserver.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/span.h"
#include "io/system.h"
#include "sched/atomics.h"

enum { IDLE, BUSY, CLOSED };

static bool try_acquire(void *context) {
  struct jobserver *server = context;
  if (!compare_and_swap(&server->state, IDLE, BUSY)) return false;
  bool has_token = read(server->read_end, &server->tokens[server->held], 1) == 1;
  server->held += has_token;
  store_release(&server->state, IDLE);
  return has_token;
}

static void release(void *context) {
  struct jobserver *server = context;
  if (!compare_and_swap(&server->state, IDLE, BUSY)) return;
  write_fully(server->write_end, &server->tokens[--server->held], 1, -1);
  store_release(&server->state, IDLE);
}

bool jobserver_close(struct jobserver *server) {
  if (!compare_and_swap(&server->state, IDLE, CLOSED)) return load_relaxed(&server->state) == CLOSED;
  write_fully(server->write_end, server->tokens, server->held, -1);
  return true;
}

/* The last of several is the innermost Make's. */
static struct span find_address(const char *flags) {
  struct span address = {0};
  for (struct span rest = span_of(flags); rest.length;) {
    struct span word = span_split(&rest, ' ');
    if (span_is(word, "--")) break;
    if (span_take(&word, "--jobserver-auth=") || span_take(&word, "--jobserver-fds=")) address = word;
  }
  return address;
}

/* Make closes the descriptors for commands that it does not think recursive, and the numbers may have been reused. */
static bool are_ends_of_one_pipe(int read_end, int write_end) {
  struct stat reading, writing;
  return !fstat(read_end, &reading) && !fstat(write_end, &writing) && S_ISFIFO(reading.st_mode) &&
         reading.st_ino == writing.st_ino && (fcntl(write_end, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

struct dagmill_tokens jobserver_connect(struct jobserver *server) {
  const char *flags = getenv("MAKEFLAGS");
  struct span address = find_address(flags ? flags : "");
  if (!address.length) return (struct dagmill_tokens){0};
  char path[PATH_MAX];
  if (span_take(&address, "fifo:")) {
    snprintf(path, sizeof path, "%.*s", SPAN_ARGUMENTS(address));
    server->read_end = server->write_end = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
  } else {
    char *comma;
    int inherited = (int)strtol(address.data, &comma, 10);
    server->write_end = *comma == ',' ? (int)strtol(comma + 1, NULL, 10) : -1;
    /* Opened again, because making the inherited descriptor non-blocking would change it for Make too. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", inherited);
    bool is_inherited = are_ends_of_one_pipe(inherited, server->write_end);
    server->read_end = is_inherited ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
  }
  if (!are_ends_of_one_pipe(server->read_end, server->write_end)) return (struct dagmill_tokens){0};
  return (struct dagmill_tokens){try_acquire, release, server};
}
