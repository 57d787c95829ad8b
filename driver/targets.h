/* Choosing a module's target, and keeping the targets that a worker has set up. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "driver/settings.h"
#include "ir/module.h"
#include "object/dwarf/dwarf.h"
#include "object/format.h"

struct target;

struct module_target {
  const struct target_family *family;
  union {
    struct settings settings;
    struct options options; /* its first member */
  };
  struct span packed_options;
  struct object_format format;
  const void *survey;
  const struct dwarf_module *dwarf; /* NULL without debug information */
  uint64_t serial;                  /* differs between the modules of a pool, and is not 0 */
};

/* Finds the family of the options' triple, and its own options. */
void choose_family(struct module_target *target, struct arena *arena);

/* Fixes the options for good. */
void seal_options(struct module_target *target, struct arena *arena);

struct target_cache {
  struct arena arena;
  struct name_map by_key;
  ARRAY(const struct target *) targets;

  /* The last answer. */
  uint64_t serial;
  const struct ir_attribute_set *attributes;
  const struct target *target;
};

/* The target for functions with these attributes; valid until the next call. */
const struct target *find_target(struct target_cache *cache, const struct module_target *module,
                                 const struct ir_attribute_set *attributes, struct arena *scratch);

/* Empties a cache that has grown large. Until then, all that it has found stays valid. */
void trim_targets(struct target_cache *cache);
void clear_targets(struct target_cache *cache);
