/* A module's work, cut into batches. The plan depends on the module alone, and its order is the object's. */
#pragma once

#include "base/array.h"
#include "base/parallel_for.h"
#include "ir/module.h"
#include "object/dwarf/dwarf.h"

enum batch_kind {
  BATCH_PROLOGUE,  /* module-level assembly */
  BATCH_FUNCTIONS, /* a fragment for each */
  BATCH_DATA,      /* one fragment for all */
  BATCH_DEBUG,     /* debug information that belongs to no function: `first` and `end` are metadata handles */
  BATCH_DEBUG_END,
  BATCH_PARALLEL_FOR, /* in no plan: `first` is its item */
};

struct batch {
  enum batch_kind kind;
  uint32_t first, end; /* globals */
  uint32_t number;     /* in the whole module's plan */
  struct parallel_for *loop;
  uint64_t cost; /* in bytes of bitcode, or what takes as long */

  /* From being compiled until being committed. */
  uint8_t *packed;
  size_t packed_size;
  uint8_t *payload; /* of joined fragments, which the object may keep until it is finished */
  size_t payload_size;
  uint32_t functions;
  bool has_failed;
};

struct plan {
  ARRAY(struct batch) batches;
  uint32_t whole_count; /* of batches, with the other shards' */
  uint64_t cost;
};

/* `dwarf` may be NULL. */
struct plan plan_module(struct arena *arena, const struct ir_module *module, const struct dwarf_module *dwarf);

/* How many of a pool's workers so much work can keep busy. */
unsigned width_for(uint64_t cost, unsigned workers);

/* Keeps one of `count` parts of about equal cost. */
void plan_keep_shard(struct plan *plan, struct arena *arena, unsigned index, unsigned count);
