#include "ir/attributes.h"

const struct ir_attribute_set ir_empty_attribute_set = {0};
const struct ir_attributes ir_no_attributes = {.function = &ir_empty_attribute_set, .result = &ir_empty_attribute_set};

struct span ir_string_attribute(const struct ir_attribute_set *set, struct span key) {
  for (uint32_t i = set->string_count; i--;) {
    const struct ir_string_attribute *string = &set->strings[i];
    if (span_equal(string->key, key)) return string->value.data ? string->value : SPAN("");
  }
  return (struct span){0};
}
