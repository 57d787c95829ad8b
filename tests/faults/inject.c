#include "tests/faults/inject.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sched/atomics.h"

struct injection injection;

static bool is_due(void) {
  if (!load_relaxed(&injection.is_armed)) return false;
  uint64_t call = fetch_add(&injection.calls, 1);
  return injection.fault == FAIL_FROM_THEN_ON ? call >= injection.chosen : call == injection.chosen;
}

static bool fails(int error) {
  if (!is_due() || injection.fault >= INTERRUPT) return false;
  errno = error;
  return true;
}

/* For a call that moves `size` bytes, and may move fewer. */
static bool transfer_fails(size_t *size, int error) {
  if (!is_due()) return false;
  if (injection.fault == SHORTEN) *size -= *size / 2;
  errno = injection.fault == INTERRUPT ? EINTR : error;
  return injection.fault != SHORTEN;
}

/* For a call that a signal may interrupt. */
static bool wait_fails(int error) { return transfer_fails(&(size_t){0}, error); }

static bool lacks_support(int flags) {
  if (!injection.lacks_nameless_files || (flags & O_TMPFILE) != O_TMPFILE) return false;
  errno = EOPNOTSUPP;
  return true;
}

#define WRAP(type, name, parameters, arguments, condition, result) \
  type __real_##name parameters;                                   \
  type __wrap_##name parameters;                                   \
  type __wrap_##name parameters { return (condition) ? (result) : __real_##name arguments; }

WRAP(int, open64, (const char *path, int flags, int mode), (path, flags, mode),
     lacks_support(flags) || wait_fails(EMFILE), -1)
WRAP(int, fstat64, (int file, struct stat *status), (file, status), fails(EIO), -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), fails(EACCES), -1)
WRAP(int, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags), fails(EDQUOT),
     -1)
WRAP(void *, mmap64, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), fails(ENOMEM), MAP_FAILED)
WRAP(ssize_t, read, (int file, void *data, size_t size), (file, data, size), transfer_fails(&size, EIO), -1)
WRAP(ssize_t, pread64, (int file, void *data, size_t size, off_t offset), (file, data, size, offset),
     transfer_fails(&size, EIO), -1)
WRAP(ssize_t, pwrite64, (int file, const void *data, size_t size, off_t offset), (file, data, size, offset),
     transfer_fails(&size, ENOSPC), -1)
WRAP(int, io_uring_queue_init, (unsigned size, struct io_uring *ring, unsigned flags), (size, ring, flags),
     fails(ENOMEM), -ENOMEM)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument),
     (thread, attributes, start, argument), fails(EAGAIN), EAGAIN)
WRAP(void *, malloc, (size_t size), (size), fails(ENOMEM), NULL)
#ifdef WITH_JEMALLOC
WRAP(void *, mallocx, (size_t size, int flags), (size, flags), fails(ENOMEM), NULL)
#endif
WRAP(void *, arena_allocate_slow, (struct arena * arena, size_t size), (arena, size),
     injection.is_counted &&injection.is_counted(arena) && fails(ENOMEM),
     (fail(arena->failure, FAILURE_MEMORY, "out of memory"), NULL))
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size), fails(ENOMEM), NULL)
WRAP(DIR *, opendir, (const char *path), (path), fails(ENOMEM), NULL)
WRAP(struct dirent64 *, readdir64, (DIR * folder), (folder), fails(EIO), NULL)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), fails(EROFS), -1)
WRAP(int, flock, (int file, int operation), (file, operation), fails(ENOLCK), -1)
WRAP(ssize_t, write, (int file, const void *data, size_t size), (file, data, size),
     file != STDERR_FILENO && transfer_fails(&size, ENOSPC), -1)

/* A descriptor is gone even if close fails. */
WRAP(int, close, (int file), (file), fails(EIO), (__real_close(file), errno = EIO, -1))

/* Changes the request itself, so that the kernel reports a short completion or a failed one. */
static bool submission_fails(struct io_uring *ring) {
  struct io_uring_sqe *entry = &ring->sq.sqes[(ring->sq.sqe_tail - 1) & *ring->sq.kring_mask];
  if (fails(EBADF)) entry->fd = -1;
  size_t size = entry->len;
  bool has_failed = transfer_fails(&size, EAGAIN);
  entry->len = (uint32_t)size;
  return has_failed;
}
WRAP(int, io_uring_submit, (struct io_uring * ring), (ring), submission_fails(ring), -errno)
WRAP(int, __io_uring_get_cqe,
     (struct io_uring * ring, struct io_uring_cqe **completion, unsigned submit, unsigned wait, sigset_t *mask),
     (ring, completion, submit, wait, mask), wait_fails(EAGAIN), -errno)
