/* A client of GNU Make's job server, which Ninja also speaks: each thread after the first costs a token. */
#pragma once

#include "dagmill.h"

struct jobserver {
  int read_end, write_end;
  uint64_t state;
  unsigned held;
  char tokens[DAGMILL_MAX_THREADS]; /* each must go back as it came */
};

/* Reads $MAKEFLAGS. Gives zeroed hooks if it names no server, or one whose descriptors we did not inherit. */
struct dagmill_tokens jobserver_connect(struct jobserver *server);

/* Returns every token, and takes no more. False if a thread is busy with one: try again. Safe in a signal handler. */
bool jobserver_close(struct jobserver *server);
