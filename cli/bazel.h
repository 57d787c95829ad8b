/* Bazel's persistent worker protocol, in its JSON form, with multiplexing, cancellation and sandbox folders. */
#pragma once

#include "cli/command.h"

/* Serves requests from standard input until it ends. `startup` holds the flags that all requests share. Returns the
 * exit status. */
int serve_bazel(struct command *startup, struct dagmill_pool *pool);
