/* A parallel loop, for code that knows nothing of threads. Items are produced side by side, each as bytes, and consumed
 * one at a time in order, so the result does not depend on the threads. */
#pragma once

#include "base/buffer.h"

struct parallel_for {
  uint32_t count;
  uint64_t cost; /* of all items, in the time that compiling so many bytes of bitcode takes */

  /* Runs on any thread, perhaps twice. It allocates from `arena` and fails through it, and must not change what other
   * items or `consume` read. */
  void (*produce)(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena);

  /* Runs as if on the caller's thread. The bytes are aligned to 8, and last until it returns. May be NULL. */
  void (*consume)(struct parallel_for *loop, uint32_t item, struct span bytes);

  /* The arena that `produce` gets lasts as long as the module's, and its `scratch` until the item ends. Each item runs
   * once. */
  bool keeps_memory;
};

struct executor {
  /* Returns once all items are consumed, or fails through the module's arena. */
  void (*run)(struct executor *executor, struct parallel_for *loop);
  bool is_frugal; /* memory is limited, so keep none just to save time */
};

/* Work of one task that idle workers may take while the task goes on. An item allocates from `arena`, which lasts as
 * long as the task's, and fails through it. */
struct side_loop {
  uint32_t count;
  void (*run)(const struct side_loop *loop, uint32_t item, struct arena *arena);
};

struct helpers {
  void (*start)(struct helpers *helpers, const struct side_loop *loop);

  /* Runs the items that nobody has taken, even of a loop that was never started, and waits for the rest. It fails
   * through the task's arena. */
  void (*finish)(struct helpers *helpers, const struct side_loop *loop);
};
