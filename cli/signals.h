/* Dying tidily: a signal ends the process as soon as that leaves no temporary file and loses no job token. */
#pragma once

#include "cli/jobserver.h"
#include "io/temporary.h"

/* All three must outlive signals_finish. */
void signals_install(struct dagmill_pool *pool, struct name_guard *guard, struct jobserver *server);

/* Call when no file is being written. Does not return if a signal has come. */
void signals_finish(void);
