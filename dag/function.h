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
  struct span type_hash, signature;      /* the bytes of !kcfi_type and !func_sanitize */
  const register_id *argument_registers; /* with debug records, by argument: the one that holds all of it, if any */
  struct span associated;                /* the symbol of !associated */
  /* What the function's attributes and the module ask of the stack pointer, or 0. See forced_stack_align_log2. */
  uint8_t stack_align_log2, module_stack_align_log2;
  uint8_t level; /* 0 for optnone */
  bool prefers_size, has_locations;
};
