#include "ir/layout.h"

#include "base/buffer.h"
#include "ir/limits.h"

static const char defaults[] =
    "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0:64";

/* One specification: a letter, then numbers between colons. An empty number is 0. */
struct specification {
  struct span text;
  uint32_t numbers[5], count;
};

_Noreturn static void reject(const struct specification *specification, struct failure *failure) {
  fail(failure, FAILURE_INPUT, "the datalayout has a bad entry, '%.*s'", SPAN_ARGUMENTS(specification->text));
}

static void read_numbers(struct specification *specification, struct failure *failure) {
  specification->count = 1;
  for (size_t i = 1; i < specification->text.length; i++) {
    char letter = specification->text.data[i];
    uint32_t *number = &specification->numbers[specification->count - 1];
    if (letter == ':' && specification->count < COUNT_OF(specification->numbers)) {
      specification->count++;
      continue;
    }
    if (letter < '0' || letter > '9') reject(specification, failure);
    *number = *number * 10 + (uint32_t)(letter - '0');
    if (*number > IR_MAX_ADDRESS_SPACE) reject(specification, failure);
  }
}

static uint32_t alignment_at(const struct specification *specification, uint32_t index, struct failure *failure) {
  uint32_t bits = specification->numbers[index];
  if (bits && (bits < 8 || !is_pow2(bits))) reject(specification, failure);
  return max_u32(bits / 8, 1);
}

static void add_rule(struct ir_layout *layout, const struct specification *specification, struct failure *failure) {
  const uint32_t *numbers = specification->numbers;
  struct ir_layout_rule rule = {.letter = specification->text.data[0]};
  uint32_t first = rule.letter == 'p' ? 2 : 1;
  if (specification->count <= first) reject(specification, failure);
  rule.key = rule.letter == 'a' ? 0 : numbers[0];
  rule.alignment = alignment_at(specification, first, failure);
  rule.preferred_alignment = max_u32(rule.alignment, alignment_at(specification, first + 1, failure));
  if (rule.letter == 'p') {
    rule.pointer_bits = numbers[1];
    rule.index_bits = numbers[4] ? numbers[4] : numbers[1];
    if (!rule.pointer_bits || rule.pointer_bits > IR_MAX_INTEGER_BITS || rule.index_bits > rule.pointer_bits)
      reject(specification, failure);
  }
  uint32_t i = 0;
  while (i < layout->rule_count && (layout->rules[i].letter != rule.letter || layout->rules[i].key != rule.key)) i++;
  if (i == COUNT_OF(layout->rules)) fail(failure, FAILURE_UNSUPPORTED, "the datalayout has too many entries");
  layout->rules[i] = rule;
  layout->rule_count = max_u32(layout->rule_count, i + 1);
}

static void apply(struct ir_layout *layout, struct span text, struct failure *failure) {
  while (text.length) {
    struct specification specification = {.text = span_split(&text, '-')};
    if (!specification.text.length) reject(&specification, failure);
    char letter = specification.text.data[0];
    /* Mangling, native widths and the alignment of function pointers change no size. */
    if (letter == 'm' || letter == 'n' || letter == 'F' || letter == 's') continue;
    read_numbers(&specification, failure);
    switch (letter) {
    case 'e':
    case 'E': layout->big_endian = letter == 'E'; break;
    case 'S': layout->stack_alignment = specification.numbers[0] / 8; break;
    case 'A': layout->alloca_space = specification.numbers[0]; break;
    case 'G': layout->global_space = specification.numbers[0]; break;
    case 'P': layout->program_space = specification.numbers[0]; break;
    case 'p':
    case 'i':
    case 'f':
    case 'v':
    case 'a': add_rule(layout, &specification, failure); break;
    default: reject(&specification, failure);
    }
  }
}

static bool is_for_integers(struct span specification) { return specification.length && specification.data[0] == 'i'; }

/* An integer without an entry is aligned as its neighbour is, so leaving one out says something too. LLVM 19 aligns
 * i128 to 8 bytes in that way, and clang lays its structs out accordingly. */
struct span ir_layout_complete(struct span own, struct span target, struct arena *arena) {
  bool has_integers = false;
  for (struct span rest = own; rest.length;) has_integers |= is_for_integers(span_split(&rest, '-'));
  struct buffer text = {.arena = arena};
  while (target.length) {
    struct span specification = span_split(&target, '-');
    if (!has_integers || !is_for_integers(specification)) buffer_print(&text, "%.*s-", SPAN_ARGUMENTS(specification));
  }
  buffer_append(&text, own.data, own.length);
  return buffer_span(&text);
}

void ir_layout_parse(struct ir_layout *layout, struct span text, struct failure *failure) {
  *layout = (struct ir_layout){0};
  apply(layout, span_of(defaults), failure);
  apply(layout, text, failure);
}

const struct ir_layout_rule *ir_layout_pointer(const struct ir_layout *layout, uint32_t address_space) {
  for (uint32_t i = 0; i < layout->rule_count; i++)
    if (layout->rules[i].letter == 'p' && layout->rules[i].key == address_space) return &layout->rules[i];
  return &layout->rules[0]; /* address space 0, as the defaults begin with it */
}
