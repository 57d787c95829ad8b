/* All that the driver knows of a target. */
#pragma once

#include "dag/target.h"
#include "ir/meanings.h"
#include "isel/pass.h"
#include "isel/select.h"

/* A target set up for one CPU and set of features. A target's own struct starts with this one. */
struct target {
  struct dag_target dag; /* first, so that hooks can find the rest from dag->target */
  struct select_target select;
  struct machine_target machine;
};

/* A look at the whole module before any function is compiled. */
struct survey {
  const struct ir_module *module;
  const struct options *options;
  const struct object_context *context;
  struct arena *arena; /* lives as long as the module */

  /* Decodes the wanted functions in parallel. A copy of each summary, aligned to 8 bytes, goes in `results`, which is
   * indexed by global. */
  void (*scan)(struct survey *survey, bool (*is_wanted)(const struct ir_global *function),
               struct span (*summarize)(const struct ir_body *body, struct arena *arena), struct span *results);
};

/* What a function's attributes say of its floats. */
enum { FLOATS_ARE_SOFT = 1 << 0, FLOATS_ARE_STRICT = 1 << 1 };

/* One architecture. Its functions fail with FAILURE_UNSUPPORTED on what they do not know. */
struct target_family {
  const char *name;
  bool (*accepts)(struct span triple);
  const struct option_table *options; /* its own */

  /* What follows legalization: passes over the graph, then selection, then passes over the code. The last of those
   * writes the fragment. */
  struct pass_list graph_passes, code_passes;

  /* The datalayout of a module that states none. */
  const char *(*data_layout)(const struct options *options, struct arena *arena);

  /* From the options alone, as merging shards has no module. */
  void (*object_format)(const struct options *options, struct arena *arena, struct object_format *format);

  /* For functions with these attributes, either of which may be empty. Workers keep the results. */
  const struct target *(*create)(const struct options *options, struct span cpu, struct span features, unsigned floats,
                                 struct arena *arena);

  /* Optional: the text of a module with what this one must also define, or an empty span. See ir_supplement. */
  struct span (*supplement)(const struct ir_module *module, struct arena *arena);

  /* Optional: runs once for a module, and in each shard. Every graph gets the result. */
  const void *(*survey)(struct survey *survey);

  /* Module-level assembly. */
  void (*assemble)(const struct target *target, const struct options *options, struct span text,
                   struct fragment *fragment);

  /* The last fragment, for what an object states once. It gets every other fragment's summary, in order. */
  void (*finish)(const struct options *options, const struct span *summaries, size_t count, struct fragment *fragment);
};

/* NULL if no family accepts the triple. */
const struct target_family *find_target_family(struct span triple);

/* The rows of its meanings.def. */
const struct ir_meaning *target_meanings(const struct target_family *family);

/* NULL past the last. */
const struct target_family *target_family_at(size_t index);
