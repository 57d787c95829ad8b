#include "driver/targets.h"

#include "isel/target.h"
#include "object/packed.h"

enum { MOST_CACHED = 32 };

void choose_family(struct module_target *target, struct arena *arena) {
  const char *triple = target->options.triple;
  if (!*triple) fail(arena->failure, FAILURE_INPUT, "the module has no target triple; give one with -mtriple");
  target->family = find_target_family(span_of(triple));
  if (!target->family)
    fail(arena->failure, FAILURE_UNSUPPORTED,
         "the target '%s' is not supported; make the IR for one that is, with clang's --target", triple);
  choose_target_options(&target->settings, target->family);
}

void seal_options(struct module_target *target, struct arena *arena) {
  struct buffer packed = {.arena = arena};
  pack_settings(&packed, &target->settings);
  target->packed_options = buffer_span(&packed);
  target->family->object_format(&target->options, arena, &target->format);
}

void trim_targets(struct target_cache *cache) {
  if (cache->targets.count >= MOST_CACHED) clear_targets(cache);
}

void clear_targets(struct target_cache *cache) {
  arena_reset(&cache->arena, 0);
  *cache = (struct target_cache){.arena = cache->arena};
}

/* A target may outlive the module, so it is made from a copy of the key. */
static const struct target *create_target(struct target_cache *cache, const struct target_family *family,
                                          struct span key) {
  struct arena *arena = &cache->arena;
  uint8_t *copy = arena_copy(arena, key.data, key.length);
  struct unpacker unpacker = {copy, copy + key.length, arena};
  struct settings *settings = arena_raw(arena, struct settings, 1);
  unpack_settings(&unpacker, settings);
  choose_target_options(settings, family);
  struct span cpu = unpack_span(&unpacker), features = unpack_span(&unpacker);
  array_push(arena, &cache->targets,
             family->create(&settings->options, cpu, features, (unsigned)unpack_number(&unpacker), arena));
  *name_map_at(arena, &cache->by_key, (struct span){(const char *)copy, key.length}) = cache->targets.count - 1;
  return array_last(&cache->targets);
}

const struct target *find_target(struct target_cache *cache, const struct module_target *module,
                                 const struct ir_attribute_set *attributes, struct arena *scratch) {
  if (cache->serial == module->serial && cache->attributes == attributes) return cache->target;
  struct buffer key = {.arena = scratch};
  buffer_append(&key, module->packed_options.data, module->packed_options.length);
  pack_span(&key, ir_string_attribute(attributes, SPAN("target-cpu")));
  pack_span(&key, ir_string_attribute(attributes, SPAN("target-features")));
  bool is_soft = span_is(ir_string_attribute(attributes, SPAN("use-soft-float")), "true");
  pack_number(&key,
              (is_soft ? FLOATS_ARE_SOFT : 0) | (ir_has(attributes, IR_ATTRIBUTE_STRICTFP) ? FLOATS_ARE_STRICT : 0));
  uint32_t index = name_map_get(&cache->by_key, buffer_span(&key));
  const struct target *target =
      index == MAP_ABSENT ? create_target(cache, module->family, buffer_span(&key)) : cache->targets.items[index];
  cache->serial = module->serial;
  cache->attributes = attributes;
  return cache->target = target;
}
