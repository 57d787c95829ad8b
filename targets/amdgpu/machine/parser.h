/* What the files that parse an instruction share. */
#pragma once

#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/machine/syntax.h"

enum form { ANY_FORM, SHORT_FORM, LONG_FORM, DPP_FORM, SDWA_FORM };

struct parser {
  struct assembler *text;
  const struct amdgpu_chip *chip;
  const struct amdgpu_row *row;
  struct item item;
  enum form form;
  uint32_t dpp, sdwa; /* as they would be if the instruction turns out to be one */
  struct asm_value *target;
};

static inline void require(const struct parser *parser, bool condition, const char *problem) {
  if (!condition) asm_fail(parser->text, problem);
}

static inline uint32_t take_number(struct parser *parser, int64_t lowest, int64_t highest) {
  int64_t number = asm_number(parser->text);
  require(parser, number >= lowest && number <= highest, "a number is out of range");
  return (uint32_t)number;
}

/* Takes a whole word, where asm_take would take its start. */
static inline bool take_word(struct parser *parser, const char *word) {
  struct span before = parser->text->rest;
  if (span_is(asm_take_name(parser->text), word)) return true;
  parser->text->rest = before;
  return false;
}

static inline unsigned take_choice(struct parser *parser, const char *const *names, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (names[i] && take_word(parser, names[i])) return i;
  asm_fail(parser->text, "unknown name");
}

static inline bool take_key(struct parser *parser, const char *key) {
  if (!take_word(parser, key)) return false;
  asm_expect(parser->text, ":");
  return true;
}

/* parse.c: a tuple of that kind of register, whose units it returns. */
unsigned amdgpu_parse_tuple(struct parser *parser, bool is_vector, register_id *first);

/* parse_images.c */
void amdgpu_parse_image_operands(struct parser *parser);
bool amdgpu_parse_image_modifier(struct parser *parser);
void amdgpu_finish_image(struct parser *parser);

/* parse_immediates.c: an operand of type AMDGPU_IMM. */
uint32_t amdgpu_parse_immediate(struct parser *parser);

/* parse_modifiers.c: the rest of the statement. */
void amdgpu_parse_modifiers(struct parser *parser);
