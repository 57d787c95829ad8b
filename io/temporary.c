#include "io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "io/system.h"
#include "sched/atomics.h"

enum { GUARD_CLOSED = 1, ONE_NAME = 2, NAMES_TRIED = 100, SCRATCH_MODE = 0600 };

bool name_guard_close(struct name_guard *guard) {
  for (;;) {
    uint64_t state = load_relaxed(&guard->state);
    if (compare_and_swap(&guard->state, state, state | GUARD_CLOSED)) return state < ONE_NAME;
  }
}

bool name_guard_is_closed(const struct name_guard *guard) { return load_relaxed(&guard->state) & GUARD_CLOSED; }

static _Noreturn void fail_to_write(const struct temporary *temporary, int error) {
  fail_system(temporary->arena->failure, error, temporary->destination ? "cannot write" : "cannot make a scratch file",
              temporary->destination);
}

/* The folder, with a final slash. */
static struct buffer folder_of(const struct temporary *temporary) {
  struct buffer folder = {.arena = temporary->arena};
  const char *path = temporary->destination, *scratch = secure_getenv("TMPDIR");
  if (!path)
    buffer_print(&folder, "%s/", scratch && *scratch ? scratch : "/tmp");
  else if (strrchr(path, '/'))
    buffer_print(&folder, "%.*s/", (int)(strrchr(path, '/') - path), path);
  else
    buffer_print(&folder, "./");
  return folder;
}

static int mode_of(const struct temporary *temporary) { return temporary->destination ? DEFFILEMODE : SCRATCH_MODE; }

static bool try_name(struct temporary *temporary, const char *name) {
  if (!temporary->is_open) {
    temporary->file = open_file(name, O_RDWR | O_CREAT | O_EXCL, mode_of(temporary));
    return temporary->is_open = temporary->file >= 0;
  }
  char self[32];
  (void)snprintf(self, sizeof self, "/proc/self/fd/%d", temporary->file);
  return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

bool temporary_reserve_name(struct temporary *temporary, unsigned number) {
  struct buffer name = folder_of(temporary);
  buffer_print(&name, ".dagmill-%x-%u.tmp", (unsigned)gettid(), number);
  temporary->name = (char *)name.data;
  if (fetch_add(&temporary->guard->state, ONE_NAME) & GUARD_CLOSED) temporary_forget_name(temporary);
  return temporary->name;
}

void temporary_forget_name(struct temporary *temporary) {
  temporary->name = NULL;
  fetch_add(&temporary->guard->state, -ONE_NAME);
}

/* Creates the file under a fresh name, or links the open one to it. */
static void take_name(struct temporary *temporary) {
  int error = EEXIST;
  for (unsigned attempt = 0; attempt < NAMES_TRIED && error == EEXIST; attempt++) {
    if (!temporary_reserve_name(temporary, attempt)) fail_to_write(temporary, ECANCELED);
    if (try_name(temporary, temporary->name)) return;
    error = errno;
    temporary_forget_name(temporary);
  }
  fail_to_write(temporary, error);
}

static void remove_name(struct temporary *temporary) {
  if (!temporary->name) return;
  unlink(temporary->name);
  temporary_forget_name(temporary);
}

void temporary_open(struct temporary *temporary, bool is_brief) {
  /* A nameless file gets its name through /proc. */
  if (!is_brief && (!temporary->destination || access("/proc/self/fd", X_OK) == 0)) {
    temporary->file = open_file((char *)folder_of(temporary).data, O_RDWR | O_TMPFILE, mode_of(temporary));
    temporary->is_open = temporary->file >= 0;
  }
  if (!temporary->is_open) take_name(temporary);
  if (!temporary->destination) remove_name(temporary);
}

void temporary_publish(struct temporary *temporary) {
  if (!temporary->name) take_name(temporary);
  temporary->is_open = false;
  /* Network file systems report a failed write only here. */
  if (close(temporary->file) && errno != EINTR) fail_to_write(temporary, errno);
  if (rename(temporary->name, temporary->destination)) fail_to_write(temporary, errno);
  temporary_forget_name(temporary);
}

void temporary_close(struct temporary *temporary) {
  remove_name(temporary);
  if (temporary->is_open) close(temporary->file);
  temporary->is_open = false;
}
