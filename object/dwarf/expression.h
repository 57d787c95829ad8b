/* Location expressions: from a place and an IR expression over it to DWARF's operations. */
#pragma once

#include "object/dwarf/writer.h"

/* What the IR's expression says of which part of the variable is meant. An empty part if we cannot translate it. */
struct dwarf_part expression_part(const struct ir_di *expression);

/* Whether it does more than name a part. */
bool expression_computes(const struct ir_di *expression);

struct located_part {
  struct dwarf_part part;
  struct dwarf_place place;
  const struct ir_di *expression;
  bool is_address;                                     /* the expression gives the variable's address, not its value */
  struct dwarf_place more[IR_MAX_DEBUG_ARGUMENTS - 1]; /* the expression's arguments after `place` */
  uint8_t more_count;
};

/* The most parts that one location has. */
enum { MAX_PARTS = 16 };

/* Appends the location of a variable, and sorts the parts. Only a global's place needs a relocation, so for the others
 * `out` need not be a piece of the fragment. */
void write_location(struct dwarf_writer *writer, struct piece *out, struct located_part *parts, uint32_t count);

/* Appends what pushes a place's value on DWARF's stack. */
void push_value(struct dwarf_writer *writer, struct piece *out, struct dwarf_place place);
void write_register_location(struct buffer *bytes, unsigned reg);

/* Like write_location, as the value of an attribute of the last entry. */
void write_location_attribute(struct dwarf_writer *writer, struct located_part *parts, uint32_t count);
