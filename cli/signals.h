/* Dying tidily: a signal ends the process as soon as that leaves no temporary file and loses no job token. */
#pragma once

#include "cli/jobserver.h"
#include "io/temporary.h"

/* What these two are given must outlive signals_finish. */
void signals_install(struct name_guard *guard, struct jobserver *server);
void signals_watch(struct dagmill_pool *pool);

/* For a fault that cannot be returned from: prints the line, and exits as tidily as a signal would. Safe in a signal
 * handler. */
_Noreturn void signals_exit(const char *line);

/* Call when no file is being written. Does not return if a signal has come. */
void signals_finish(void);
