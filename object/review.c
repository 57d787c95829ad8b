#include "object/review.h"

struct review {
  struct review_target target;
  struct fragment *fragment;
  struct arena *arena;
  struct number_map sets;       /* those seen, by address */
  struct name_map keys;         /* of string attributes, to their verdicts */
  struct name_map lists, names; /* of the features seen */
};

static enum ir_verdict verdict_on(const struct review *review, enum ir_name_kind kind, struct span name) {
  enum ir_verdict verdict = ir_verdict_on(review->target.meanings, kind, name);
  return verdict ? verdict : ir_verdict_on(ir_meanings, kind, name);
}

static _Noreturn void refuse(const struct review *review, const char *what, struct span name) {
  fail(review->arena->failure, FAILURE_UNSUPPORTED, "the %s \"%.*s\" is not supported", what, SPAN_ARGUMENTS(name));
}

static bool is_new(struct review *review, struct name_map *map, struct span name) {
  uint32_t *seen = name_map_at(review->arena, map, name);
  bool was_absent = *seen == MAP_ABSENT;
  *seen = 0;
  return was_absent;
}

static struct span without_sign(struct span feature) {
  if (!span_take(&feature, "+")) span_take(&feature, "-");
  return feature;
}

static bool is_overridden(struct span name, struct span later) {
  while (later.length)
    if (span_equal(without_sign(span_split(&later, ',')), name)) return true;
  return false;
}

/* The last mention of a feature counts. */
static void review_feature(struct review *review, struct span feature, struct span later) {
  struct span name = without_sign(feature);
  struct buffer with_sign = {.arena = review->arena};
  buffer_byte(&with_sign, feature.data[0] == '-' ? '-' : '+');
  buffer_append(&with_sign, name.data, name.length);
  uint32_t *known = name_map_at(review->arena, &review->names, buffer_span(&with_sign));
  if (*known == MAP_ABSENT) {
    *known = verdict_on(review, IR_NAME_FEATURE, buffer_span(&with_sign));
    if (!*known) *known = verdict_on(review, IR_NAME_FEATURE, name);
    if (!*known)
      fragment_warn(review->fragment, NULL, "'%.*s' is not a known feature of %s, and is ignored",
                    SPAN_ARGUMENTS(feature), review->target.options->triple);
  }
  if (*known == IR_REFUSED && !is_overridden(name, later)) refuse(review, "feature", feature);
}

static void review_features(struct review *review, struct span own) {
  if (!is_new(review, &review->lists, own)) return;
  struct buffer all = {.arena = review->arena};
  buffer_print(&all, "%s,%.*s", review->target.options->features, SPAN_ARGUMENTS(own));
  for (struct span rest = buffer_span(&all); rest.length;) {
    struct span feature = span_split(&rest, ',');
    if (feature.length) review_feature(review, feature, rest);
  }
}

/* Front ends have keys of their own, which LLVM ignores too. Only a key with the target's prefix is surely meant for
 * the back end. */
static void review_string(struct review *review, const struct ir_string_attribute *string) {
  uint32_t *known = name_map_at(review->arena, &review->keys, string->key);
  if (*known == MAP_ABSENT) {
    *known = verdict_on(review, IR_NAME_STRING, string->key);
    struct span rest = string->key;
    if (!*known && span_take(&rest, review->target.name) && span_take(&rest, "-"))
      fragment_warn(review->fragment, NULL, "the attribute \"%.*s\" is not known, and is ignored",
                    SPAN_ARGUMENTS(string->key));
  }
  if (*known != IR_REFUSED) return;
  struct buffer pair = {.arena = review->arena};
  buffer_print(&pair, "%.*s=%.*s", SPAN_ARGUMENTS(string->key), SPAN_ARGUMENTS(string->value));
  if (verdict_on(review, IR_NAME_STRING, buffer_span(&pair)) != IR_SAFE) refuse(review, "attribute", string->key);
}

static void review_set(struct review *review, const struct ir_attribute_set *set) {
  uint32_t *seen = number_map_at(review->arena, &review->sets, (uintptr_t)set);
  if (*seen != MAP_ABSENT) return;
  *seen = 0;
  if (ir_has(set, IR_ATTRIBUTE_SAFESTACK)) refuse(review, "attribute", SPAN("safestack"));
  if (ir_has(set, IR_ATTRIBUTE_SHADOWCALLSTACK)) refuse(review, "attribute", SPAN("shadowcallstack"));
  for (uint32_t i = 0; i < set->string_count; i++) review_string(review, &set->strings[i]);
  struct span features = ir_string_attribute(set, SPAN("target-features"));
  review_features(review, features.data ? features : SPAN(""));
}

void review_module(const struct ir_module *module, struct review_target target, struct fragment *fragment,
                   const struct ir_global **current) {
  const char *only = target.options->only_function;
  struct review review = {.target = target, .fragment = fragment, .arena = fragment->arena};
  for (uint32_t i = 0; i < module->flag_count; i++)
    if (verdict_on(&review, IR_NAME_FLAG, module->flags[i].name) == IR_REFUSED)
      refuse(&review, "module flag", module->flags[i].name);
  const struct ir_attribute_set *last = NULL;
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++) {
    if (global->kind != IR_FUNCTION || !ir_is_emitted(global) || global->attributes->function == last) continue;
    if (*only && !span_is(global->name, only)) continue;
    *current = global;
    last = global->attributes->function;
    review_set(&review, last);
  }
  *current = NULL;
  if (!last) review_features(&review, SPAN(""));
}
