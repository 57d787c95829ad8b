/* .debug_line: one header, then a sequence for each function. */
#pragma once

#include "object/dwarf/writer.h"

/* What follows the table's length. */
void write_line_header(struct dwarf_writer *writer);

struct line_row {
  uint32_t offset, file, line, column;
};

struct line_program {
  struct buffer *bytes;
  struct line_row last;
  bool is_statement;
};

struct line_program start_lines(struct dwarf_writer *writer, symbol_ref start);
void add_line(struct line_program *program, struct line_row row, bool ends_prologue);
void end_lines(struct line_program *program, uint32_t size);
