/* What lasts through all forms of one function. The graph and the machine code each point to it. */
#pragma once

#include "dag/site.h"
#include "object/options.h"

struct function {
  const struct ir_global *global;
  const struct ir_body *body; /* after lowering, only of a kernel or with debug information */
  const struct ir_module *module;
  const struct options *options;
  const struct dag_target *target; /* the head of the target's own struct */
  const void *survey;              /* what the target learned of the whole module, or NULL */
  void *target_state;              /* the target's own, for this function */
  struct arena *arena;
  struct fragment *fragment;
  struct frame frame;
  uint8_t level; /* 0 for optnone */
  bool prefers_size, has_locations;
};
