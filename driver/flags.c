#include "driver/flags.h"

#include <stdio.h>

#include "base/buffer.h"
#include "dagmill.h"
#include "perf/profile.h"

enum flag_kind {
  FLAG_SWITCH,
  FLAG_TEXT,
  FLAG_LIST,   /* repeats add up, joined by commas */
  FLAG_CHOICE, /* one of the words in `value`; the field gets its position plus `first` */
  FLAG_WORD,   /* the same, but the field gets the word */
  FLAG_IGNORED
};

struct flag_row {
  struct dagmill_flag flag;
  enum flag_kind kind;
  uint16_t field;
  uint8_t first;
};

#define FIELD(name) offsetof(struct settings, name)
#define SWITCH(name, field, help) \
  { {name, NULL, help}, FLAG_SWITCH, FIELD(options.field), 0 }
#define TEXT(name, value, field, help) \
  { {name, value, help}, FLAG_TEXT, FIELD(field), 0 }
#define CHOICE(name, words, field, first, help) \
  { {name, words, help}, FLAG_CHOICE, FIELD(field), first }
#define IGNORED(name, value) \
  { {name, value, NULL}, FLAG_IGNORED, 0, 0 }

#define PHASE_WORD(name, spelling) spelling "|"

static const struct flag_row rows[] = {
    CHOICE("O", "0|1|2|3", options.level, 0, "optimization level (default 2); also -O0 to -O3"),
    TEXT("mtriple", "TRIPLE", options.triple, "replace the module's target triple"),
    TEXT("march", "NAME", architecture, "replace the triple's architecture"),
    TEXT("mcpu", "NAME", options.cpu, "processor for functions that name none"),
    {{"mattr", "+A,-B", "features, before each function's own"}, FLAG_LIST, FIELD(options.features), 0},
    TEXT("target-abi", "NAME", options.abi, "calling convention and object format"),
    CHOICE("float-abi", "default|soft|hard", options.float_abi, 0, "how floating point is passed and computed"),
    CHOICE("relocation-model", "static|pic", relocation_model, RELOCATION_STATIC, "default: by the module's PIC level"),
    CHOICE("filetype", "obj|asm|null", options.file_type, 0, "write an object, assembly text or nothing"),
    CHOICE("frame-pointer", "none|non-leaf|all", options.frame_pointer, FRAME_POINTER_NONE, "which functions keep one"),
    CHOICE("fp-contract", "on|off|fast", options.fp_contract, 0, "fuse multiply-adds: where marked, never, always"),
    SWITCH("function-sections", function_sections, "put each function in its own section"),
    SWITCH("data-sections", data_sections, "put each variable in its own section"),
    SWITCH("mno-check-zero-division", no_zero_division_check, "do not trap on integer division by zero"),
    SWITCH("mno-ldc1-sdc1", no_double_memory_access, "load and store doubles as two words"),
    CHOICE("amdhsa-code-object-version", "5|6", options.code_object_version, 5, "if the module states none"),
    SWITCH("verify", verify, "check the graph after each phase, and the register allocation"),
    TEXT("only", "FUNCTION", options.only_function, "compile just this function"),
    {{"print-after", LISTED_PHASES(PHASE_WORD) "all", "print each function after a phase"},
     FLAG_WORD,
     FIELD(options.print_after),
     0},
    SWITCH("dot", print_as_dot, "print graphs for Graphviz; after `legalize` by default"),
    SWITCH("explain", explain, "print each rule as it rewrites or selects a node"),

    IGNORED("verify-machineinstrs", NULL),
    IGNORED("verify-each", NULL),
    IGNORED("disable-verify", NULL),
    IGNORED("global-isel", NULL),
    IGNORED("global-isel-abort", "N"),
    IGNORED("fast-isel", NULL),
    IGNORED("fast-isel-abort", "N"),
    IGNORED("regalloc", "NAME"),
    IGNORED("pre-RA-sched", "NAME"),
    IGNORED("enable-misched", NULL),
    IGNORED("enable-post-misched", NULL),
    IGNORED("enable-machine-outliner", NULL),
    IGNORED("enable-shrink-wrap", NULL),
    IGNORED("asm-verbose", NULL),
    IGNORED("addrsig", NULL),
    IGNORED("opaque-pointers", NULL),
    IGNORED("enable-unsafe-fp-math", NULL),
    IGNORED("enable-no-nans-fp-math", NULL),
    IGNORED("enable-no-infs-fp-math", NULL),
    IGNORED("enable-no-signed-zeros-fp-math", NULL),
    IGNORED("disable-promote-alloca-to-lds", NULL),
    IGNORED("mtune", "NAME"),
};

const struct dagmill_flag *dagmill_flag_at(size_t index) { return index < COUNT_OF(rows) ? &rows[index].flag : NULL; }

static const char *text_of(struct arena *arena, struct span span) {
  char *text = arena_zeroed(arena, span.length + 1);
  return span.length ? memcpy(text, span.data, span.length) : text;
}

static unsigned choose(const struct flag_row *row, const char *words, const char *value, struct failure *failure) {
  struct span rest = span_of(words);
  for (unsigned position = 0; rest.length; position++)
    if (span_is(span_split(&rest, '|'), value)) return position;
  fail(failure, FAILURE_INPUT, "-%s takes %s, not '%s'", row->flag.name, words, value);
}

static void apply(struct settings *settings, const struct flag_row *row, const char *value, struct arena *arena) {
  void *field = (char *)settings + row->field;
  if (!value && row->flag.value) fail(arena->failure, FAILURE_INPUT, "-%s needs a value", row->flag.name);
  switch (row->kind) {
  case FLAG_SWITCH: *(bool *)field = !value || choose(row, "false|true|0|1", value, arena->failure) % 2; break;
  case FLAG_CHOICE: *(uint8_t *)field = row->first + choose(row, row->flag.value, value, arena->failure); break;
  case FLAG_WORD: choose(row, row->flag.value, value, arena->failure); __attribute__((fallthrough));
  case FLAG_TEXT: *(const char **)field = value; break;
  case FLAG_LIST: {
    struct buffer list = {.arena = arena};
    const char *earlier = *(const char **)field;
    buffer_print(&list, "%s%s%s", earlier, *earlier && *value ? "," : "", value);
    *(const char **)field = (const char *)list.data;
    break;
  }
  case FLAG_IGNORED: break;
  }
}

static void parse_flag(struct settings *settings, const char *flag, struct arena *arena) {
  struct span rest = span_of(flag);
  if (!span_take(&rest, "--")) span_take(&rest, "-");
  struct span name = span_split(&rest, '=');
  const char *value = rest.data;
  if (name.length == 2 && name.data[0] == 'O' && !value) value = name.data + --name.length;
  for (const struct flag_row *row = rows; row < rows + COUNT_OF(rows); row++) {
    if (!span_is(name, row->flag.name)) continue;
    apply(settings, row, value, arena);
    return;
  }
  fail(arena->failure, FAILURE_INPUT, "unknown flag '%s'", flag);
}

void parse_flags(struct settings *settings, const char *const *flags, struct arena *arena) {
  *settings = (struct settings){.options = {"", "", "", "", "", "", "", "", .level = 2}, .architecture = ""};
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

void resolve_triple(struct options *options, const struct settings *settings, const struct ir_module *module,
                    struct arena *arena) {
  *options = settings->options;
  if (!*options->triple) options->triple = text_of(arena, module->triple);
  if (!*settings->architecture) return;
  const char *system = strchr(options->triple, '-');
  struct buffer triple = {.arena = arena};
  buffer_print(&triple, "%s%s", settings->architecture, system ? system : "");
  options->triple = (const char *)triple.data;
}

void resolve_options(struct options *options, const struct settings *settings, const struct ir_module *module,
                     struct arena *arena) {
  enum { VERSION_SCALE = 100 };
  bool is_pie = ir_node_bits(ir_module_flag(module, SPAN("PIE Level")), 0);
  options->is_pic = settings->relocation_model ? settings->relocation_model == RELOCATION_PIC
                                               : is_pie || ir_node_bits(ir_module_flag(module, SPAN("PIC Level")), 0);
  options->is_pie = options->is_pic && is_pie;
  if (!*options->abi) options->abi = text_of(arena, ir_module_flag(module, SPAN("target-abi")).string);
  for (uint32_t i = 0; i < module->flag_count; i++) {
    struct span name = module->flags[i].name;
    span_split(&name, '_'); /* a vendor's prefix, which has changed over time */
    if (span_is(name, "code_object_version"))
      options->code_object_version =
          (uint8_t)min_u64(ir_node_bits(module->flags[i].value, 0) / VERSION_SCALE, UINT8_MAX);
  }
  const struct ir_attribute_set *attributes = module_attributes(module);
  options->module_cpu = text_of(arena, ir_string_attribute(attributes, SPAN("target-cpu")));
  options->module_features = text_of(arena, ir_string_attribute(attributes, SPAN("target-features")));
}

const struct ir_attribute_set *module_attributes(const struct ir_module *module) {
  for (uint32_t i = 0; i < module->global_count; i++)
    if (module->globals[i].kind == IR_FUNCTION && ir_is_emitted(&module->globals[i]))
      return module->globals[i].attributes->function;
  return &ir_empty_attribute_set;
}
