/* A multiway branch on an integer. */
#pragma once

#include "dag/lower/lowering.h"

struct switch_case {
  int64_t value;
  uint32_t exit; /* an index into the exits */
  uint32_t weight;
};

struct multiway {
  node_id value;             /* of 32 or 64 bits */
  int64_t low, high;         /* what it can be */
  struct switch_case *cases; /* distinct, in any order */
  uint32_t case_count;
  const struct exit *exits;
  uint32_t exit_count;
  uint32_t default_exit, default_weight;
  bool has_default; /* or else the value is one of the cases */
  bool has_profile;
};

void lower_multiway(struct lowering *state, const struct multiway *multiway);
