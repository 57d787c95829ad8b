#include "driver/flags.h"

#include <stdio.h>

#include "base/buffer.h"
#include "dagmill.h"
#include "perf/profile.h"

/* Flags of llc's that have no effect here. */
static const struct dagmill_flag ignored[] = {
    {"verify-machineinstrs", NULL, NULL},
    {"verify-each", NULL, NULL},
    {"disable-verify", NULL, NULL},
    {"global-isel", NULL, NULL},
    {"global-isel-abort", "N", NULL},
    {"fast-isel", NULL, NULL},
    {"fast-isel-abort", "N", NULL},
    {"regalloc", "NAME", NULL},
    {"pre-RA-sched", "NAME", NULL},
    {"enable-misched", NULL, NULL},
    {"enable-post-misched", NULL, NULL},
    {"enable-machine-outliner", NULL, NULL},
    {"enable-shrink-wrap", NULL, NULL},
    {"asm-verbose", NULL, NULL},
    {"addrsig", NULL, NULL},
    {"align-loops", "N", NULL},
    {"split-machine-functions", NULL, NULL},
    {"unique-section-names", NULL, NULL},
    {"opaque-pointers", NULL, NULL},
    {"enable-unsafe-fp-math", NULL, NULL},
    {"enable-no-nans-fp-math", NULL, NULL},
    {"enable-no-infs-fp-math", NULL, NULL},
    {"enable-no-signed-zeros-fp-math", NULL, NULL},
    {"disable-promote-alloca-to-lds", NULL, NULL},
};

const struct dagmill_flag *dagmill_flag_at(size_t index) {
  for (size_t i = 0; option_at(i); i++)
    if (option_at(i)->flag.help && !index--) return &option_at(i)->flag;
  return index < COUNT_OF(ignored) ? &ignored[index] : NULL;
}

static const char *text_of(struct arena *arena, struct span span) {
  char *text = arena_zeroed(arena, span.length + 1);
  return span.length ? memcpy(text, span.data, span.length) : text;
}

static void parse_flag(struct settings *settings, const char *flag, struct arena *arena) {
  struct span rest = span_of(flag);
  if (!span_take(&rest, "--")) span_take(&rest, "-");
  struct span name = span_split(&rest, '=');
  const char *value = rest.data;
  if (name.length == 2 && name.data[0] == 'O' && !value) value = name.data + --name.length;
  if (set_option(settings, name, value, true, arena) || is_ignored_by_a_target(name)) return;
  for (const struct dagmill_flag *row = ignored; row < ignored + COUNT_OF(ignored); row++) {
    if (!span_is(name, row->name)) continue;
    if (row->value && !value) fail(arena->failure, FAILURE_INPUT, "-%s needs a value", row->name);
    return;
  }
  fail(arena->failure, FAILURE_INPUT, "unknown flag '%s'", flag);
}

void parse_flags(struct settings *settings, const char *const *flags, struct arena *arena) {
  clear_settings(settings, arena);
  settings->options.level = 2;
  for (; flags && *flags; flags++) parse_flag(settings, *flags, arena);
  if (settings->options.print_as_dot && !*settings->options.print_after)
    settings->options.print_after = phase_names[PHASE_LEGALIZE];
}

static bool try_parse(const char *flag, struct arena *arena) {
  if (setjmp(arena->failure->jump)) return false;
  parse_flags(&(struct settings){0}, (const char *[]){flag, NULL}, arena);
  return true;
}

bool dagmill_check_flag(const char *flag, char *message, size_t size) {
  struct failure failure;
  struct arena arena;
  arena_init(&arena, &system_allocator, &failure);
  bool is_valid = try_parse(flag, &arena);
  if (!is_valid) (void)snprintf(message, size, "%s", failure.message);
  arena_destroy(&arena);
  return is_valid;
}

void resolve_triple(struct options *options, const struct ir_module *module, struct arena *arena) {
  if (!*options->triple) options->triple = text_of(arena, module->triple);
  if (!*options->architecture) return;
  const char *system = strchr(options->triple, '-');
  struct buffer triple = {.arena = arena};
  buffer_print(&triple, "%s%s", options->architecture, system ? system : "");
  options->triple = (const char *)triple.data;
}

void resolve_options(struct options *options, const struct ir_module *module, struct arena *arena) {
  bool is_pie = ir_node_bits(ir_module_flag(module, SPAN("PIE Level")), 0);
  options->is_pic = options->relocation_model ? options->relocation_model == RELOCATION_PIC
                                              : is_pie || ir_node_bits(ir_module_flag(module, SPAN("PIC Level")), 0);
  options->is_pie = options->is_pic && is_pie;
  if (!*options->abi) options->abi = text_of(arena, ir_module_flag(module, SPAN("target-abi")).string);
  const struct ir_attribute_set *attributes = module_attributes(module);
  options->module_cpu = text_of(arena, ir_string_attribute(attributes, SPAN("target-cpu")));
  struct buffer features = {.arena = arena};
  buffer_print(&features, "%.*s%s", SPAN_ARGUMENTS(ir_string_attribute(attributes, SPAN("target-features"))),
               span_is(ir_string_attribute(attributes, SPAN("use-soft-float")), "true") ? ",+soft-float" : "");
  options->module_features = (const char *)features.data;
}

const struct ir_attribute_set *module_attributes(const struct ir_module *module) {
  for (uint32_t i = 0; i < module->global_count; i++)
    if (module->globals[i].kind == IR_FUNCTION && ir_is_emitted(&module->globals[i]))
      return module->globals[i].attributes->function;
  return &ir_empty_attribute_set;
}
