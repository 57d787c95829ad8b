/* The state of parsing one body. */
#pragma once

#include "ir/text/parser.h"

/* A value, or a block's index with the type `label`. */
struct local {
  const struct ir_type *type;
  ir_value value;
  uint32_t home; /* the block that defines it */
};

/* A use of a name before its definition. Until then the operand is FORWARD_BIT and an index into `forward`. */
struct forward_use {
  struct token name;
  const struct ir_type *type;
  ir_value *place; /* NULL in a debug record */
};
#define FORWARD_BIT 0x40000000U

struct body_parser {
  struct parser parser; /* first, for parse_locating_failure */
  struct ir_builder builder;
  struct symbols symbols;       /* indices into `locals` */
  ARRAY(struct local) locals;   /* those with a name, or a number that is out of sequence */
  ARRAY(struct local) numbered; /* by number, while none is skipped; after that, with gaps up to a limit */
  uint64_t next_number;
  ARRAY(struct forward_use) forward;
  index_array operands, successors; /* of the instruction being parsed */
  index_array offsets;              /* where each instruction starts */
  const char *statement;            /* the start of the one being parsed */
  ARRAY(struct span) sync_scopes;
  ir_metadata last_location_node;
  uint32_t last_location;
  bool is_finishing;
};

struct local parse_any_value(struct body_parser *body, const struct ir_type *type);

/* Most are numbered, and defined before their use. */
static inline struct local parse_with_home(struct body_parser *body, const struct ir_type *type) {
  struct lexer *lexer = &body->parser.lexer;
  const struct token *name = &lexer->token;
  if (name->kind != TOKEN_LOCAL || !name->is_number || name->number >= body->numbered.count ||
      body->numbered.items[name->number].type != type || type->kind == IR_TYPE_LABEL)
    return parse_any_value(body, type);
  struct local local = body->numbered.items[name->number];
  advance(lexer);
  return local;
}

static inline ir_value parse_value(struct body_parser *body, const struct ir_type *type) {
  return parse_with_home(body, type).value;
}

uint32_t parse_block_name(struct body_parser *body);

/* Parses from the opcode up to the attachments. NULL if it became a debug record. */
struct ir_instruction *parse_instruction(struct body_parser *body);
struct ir_instruction *parse_call(struct body_parser *body, enum ir_opcode opcode, enum ir_tail_kind tail);

/* Parses the arguments, in brackets, of a debug record or of the intrinsic that it once was. */
void parse_debug_record(struct body_parser *body, enum ir_debug_record_kind kind, bool is_intrinsic);

/* For one that must be available in the current block. */
static inline const struct ir_type *add_operand(struct body_parser *body, const struct ir_type *type) {
  struct local operand = parse_with_home(body, type);
  array_reserve(body->parser.arena, &body->builder.far_uses, 1);
  ir_note_use(&body->builder, operand.home);
  array_push(body->parser.arena, &body->operands, operand.value);
  return type;
}

static inline const struct ir_type *add_typed_operand(struct body_parser *body) {
  return add_operand(body, parse_type(&body->parser));
}

/* `label %name` */
void add_successor(struct body_parser *body);
void add_next_successor(struct body_parser *body); /* after a comma */
void add_successor_list(struct body_parser *body);

/* Adds an instruction with the operands so far, and ends the block with the successors if it is a terminator.
 * A NULL type is void. Unless the caller has found it to be well typed, it is left to the full check. */
struct ir_instruction *emit_screened(struct body_parser *body, enum ir_opcode opcode, const struct ir_type *type,
                                     bool is_valid);

static inline struct ir_instruction *emit(struct body_parser *body, enum ir_opcode opcode, const struct ir_type *type) {
  return emit_screened(body, opcode, type, false);
}
