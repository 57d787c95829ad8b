#include "ir/meanings.h"

const struct ir_meaning ir_meanings[] = {
#define MEANING IR_MEANING_ROW
#include "ir/meanings.def"
#undef MEANING
    {0}};

static bool matches(struct span pattern, struct span name) {
  if (pattern.data[pattern.length - 1] != '*') return span_equal(pattern, name);
  return span_starts_with(name, (struct span){pattern.data, pattern.length - 1});
}

enum ir_verdict ir_verdict_on(const struct ir_meaning *rows, enum ir_name_kind kind, struct span name) {
  for (const struct ir_meaning *row = rows; row->verdict; row++)
    for (struct span rest = row->names; row->kind == kind && rest.length;)
      if (matches(span_split(&rest, ','), name)) return row->verdict;
  return IR_UNKNOWN;
}

struct ir_convention_name ir_take_convention(struct span *names) {
  struct span digits = span_split(names, ',');
  struct ir_convention_name name = {.spelling = span_split(&digits, '=')};
  for (size_t i = 0; i < digits.length; i++) name.number = (uint16_t)(name.number * 10 + digits.data[i] - '0');
  return name;
}

enum ir_verdict ir_verdict_on_convention(uint16_t number, struct span *spelling) {
  for (const struct ir_meaning *row = ir_meanings; row->verdict; row++) {
    for (struct span rest = row->names; row->kind == IR_NAME_CONVENTION && rest.length;) {
      struct ir_convention_name name = ir_take_convention(&rest);
      if (name.number != number) continue;
      *spelling = name.spelling;
      return row->verdict;
    }
  }
  return IR_UNKNOWN;
}
