/* System calls that every kind of file needs. */
#pragma once

#include "base/failure.h"

/* `open`, closed on exec, and tried again if a signal interrupts the wait for a FIFO or a file server. */
int open_file(const char *path, int flags, int mode);

/* Writes everything, at the file's own position if `offset` is negative. Returns 0 or an errno value. */
int write_fully(int file, const void *data, size_t size, int64_t offset);

/* Fails with FAILURE_SYSTEM: what we were doing, then the text of an errno value. */
_Noreturn void fail_system(struct failure *failure, int error, const char *action, const char *path);
