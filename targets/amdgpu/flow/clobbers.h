/* Which loads of global memory a kernel may do through the scalar cache, which does not see what vector instructions
 * write. */
#pragma once

#include "dag/alias/alias.h"

/* When some kind of node may first run. */
struct occurrence {
  node_id first; /* 0 if never */
  bool is_in_loop;
};

enum { MAX_WRITERS = 8 };

struct clobbers {
  bool is_known;
  bool has_wide_order;     /* it may see what other kernels or the host write */
  struct occurrence order; /* a barrier, a fence or an atomic access */
  uint32_t writer_count;
  struct writer {
    struct access access; /* only its space and class */
    struct occurrence when;
  } writers[MAX_WRITERS];
};

void find_clobbers(const struct dag *dag, struct clobbers *clobbers);

/* Whether a load may read something that was written since the kernel started. */
bool is_clobbered(const struct dag *dag, const struct clobbers *clobbers, node_id load);
