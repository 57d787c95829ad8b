/* Bitcode, text and assembly, through the whole compiler with every verifier on. */
#include "base/array.h"
#include "tests/fuzz/fuzz.h"

static const char *const *take_flags(struct span *input, struct arena *arena) {
  ARRAY(const char *) flags = {0};
  array_push(arena, &flags, "-verify");
  for (struct span line = span_split(input, '\n'); line.length;) {
    struct span word = span_split(&line, ' ');
    char *flag = arena_zeroed(arena, word.length + 1);
    array_push(arena, &flags, (const char *)memcpy(flag, word.data, word.length));
  }
  array_push(arena, &flags, NULL);
  return flags.items;
}

static bool compile(struct span module, const char *const *flags, struct arena *arena) {
  struct dagmill_job job = {.input = module.length ? module.data : "", .input_size = module.length, .flags = flags};
  return run_job(arena, &job, NULL, NULL, 0);
}

bool fuzz_module(struct span input, struct arena *arena) {
  const char *const *flags = take_flags(&input, arena);
  return compile(input, flags, arena);
}

static void quote(struct buffer *module, struct span text) {
  buffer_byte(module, '"');
  for (size_t i = 0; i < text.length; i++) {
    if (text.data[i] == '"' || text.data[i] == '\\' || !text.data[i])
      buffer_print(module, "\\%02X", text.data[i]);
    else
      buffer_byte(module, (uint8_t)text.data[i]);
  }
  buffer_byte(module, '"');
}

/* `call` is RESULT|CONSTRAINTS|ARGUMENTS. */
static void write_inline(struct buffer *module, struct span call, struct span text) {
  struct span result = span_split(&call, '|'), constraints = span_split(&call, '|');
  bool is_void = span_is(result, "void");
  buffer_print(module, "@g = external global i32\n"
                       "define void @f(i32 %%a, i64 %%b, float %%x, double %%y, <4 x i32> %%v, ptr %%p) {\n");
  buffer_print(module, "%scall %.*s asm sideeffect ", is_void ? "" : "%r = ", SPAN_ARGUMENTS(result));
  quote(module, text);
  buffer_byte(module, ',');
  quote(module, constraints);
  buffer_print(module, "(%.*s)\n", SPAN_ARGUMENTS(call));
  if (!is_void) buffer_print(module, "store %.*s %%r, ptr %%p\n", SPAN_ARGUMENTS(result));
  buffer_print(module, "ret void\n}\n");
}

/* The second line describes the call of inline assembly, or is empty for module-level assembly. */
bool fuzz_assembly(struct span input, struct arena *arena) {
  const char *const *flags = take_flags(&input, arena);
  struct span call = span_split(&input, '\n');
  struct buffer module = {.arena = arena};
  if (call.length) {
    write_inline(&module, call, input);
  } else {
    buffer_print(&module, "module asm ");
    quote(&module, input);
  }
  return compile(buffer_span(&module), flags, arena);
}
