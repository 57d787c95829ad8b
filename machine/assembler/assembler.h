/* The part of an assembler that every target shares: statements, labels, expressions, macros, sections and data, in
 * the syntax of GNU as. It writes its output in one pass, and rehearses on the side if that needs a later value. It
 * fails with FAILURE_INPUT, quoting the statement. */
#pragma once

#include "machine/code.h"

struct asm_reference;
struct assembler;
struct unwind;

/* Appends an operand and returns true, or else leaves an immediate or a label to be printed plainly. */
typedef bool asm_operand_printer(const struct machine_code *code, struct asm_reference reference, struct buffer *text);

/* Each hook starts with the rest of the statement in assembler->rest, and takes what it understands. */
struct assembler_target {
  char comment;   /* starts a comment that runs to the end of the line */
  char separator; /* ends a statement as a newline does, or 0 */
  void (*instruction)(struct assembler *assembler, struct span mnemonic);
  bool (*directive)(struct assembler *assembler, struct span name); /* false to leave it to the common ones */
};

/* What a target adds. The first two are optional. */
struct assembler_extras {
  void (*start_inline)(struct assembler *assembler);

  /* A fresh assembler for the same CPU. Without it, only addresses may refer forward. */
  struct assembler *(*clone)(const struct assembler *assembler, struct fragment *fragment, struct piece *piece);

  /* For the .cfi directives. */
  const struct unwind_convention *unwind;
  int64_t (*dwarf_register)(struct assembler *assembler); /* -1 if no register is next */
};

/* symbol - minus + number. The symbols are indices into assembler->symbols, where 0 is none. */
struct asm_value {
  int64_t number;
  uint32_t symbol, minus;
};

struct asm_symbol {
  symbol_ref ref;
  struct span name;
  uint64_t key;        /* without a name: its number, and how many labels have had that */
  struct piece *piece; /* once it is a label; `value.number` is then its offset */
  uint32_t section;
  struct asm_value value, first_value;
  bool is_assigned;
  bool is_awaited; /* an expression named it before it had a value */
  bool was_missed; /* by .ifdef or .ifndef */
  struct symbol_attributes attributes;
  uint64_t size;
};

struct asm_section {
  struct piece *piece;
  bool has_instructions;
  bool is_guarded; /* a function entered it under .ifndef */
};

struct asm_macro {
  struct span parameters, body;
};

/* What a rehearsal said that `symbol - minus` would come to, in `number`. */
struct asm_guess {
  struct asm_value value;
  struct span statement;
  const struct details *details;
};

/* A target's own struct starts with this one. */
struct assembler {
  const struct assembler_target *target;
  struct fragment *fragment;
  struct piece *piece; /* being added to */
  bool has_text;
  struct span statement, rest;
  struct span *following;        /* the text after a directive, from which it may take more */
  const struct details *details; /* of the inline asm that it is at, or NULL */

  /* A target may set these after assembler_init. */
  struct assembler_extras extras;
  const struct assembler *module; /* the module-level assembly, for its macros and constants */
  struct unwind *unwind;          /* the function's */

  /* The source: all the inline asm of `code`, or else `text`. */
  const struct machine_code *code;
  asm_operand_printer *print_operand;
  struct span text;

  ARRAY(struct asm_symbol) symbols;
  struct name_map symbol_indices;
  struct number_map numbered_labels, label_counts; /* by key, and by number */
  index_array fresh_labels;                        /* the last ones, which are all in one place */
  ARRAY(struct asm_section) sections;
  struct name_map section_indices;
  uint32_t section, previous_section;
  index_array section_stack;
  ARRAY(struct asm_macro) macros;
  struct name_map macro_indices;
  uint32_t depth, expansions;
  uint64_t expanded_bytes;
  uint64_t most_padding; /* that alignment could have added, had the text started elsewhere */
  bool is_leaving_macro;
  uint32_t guard, guard_count; /* the .ifndef that it is in, or 0 */

  struct asm_frame *frame; /* from .cfi_startproc */
  bool omits_eh_frame, has_debug_frame;

  const struct assembler *earlier; /* the last rehearsal */
  ARRAY(struct asm_guess) guesses;
  bool is_rehearsal, has_looked_ahead;
  jmp_buf *recovery; /* a rehearsal skips a statement that fails, as the next one may know more */
};

/* It starts in `piece`. With `has_text`, pieces that hold instructions get text too. */
void assembler_init(struct assembler *assembler, const struct assembler_target *target, struct fragment *fragment,
                    struct piece *piece, bool has_text);

/* The text must outlive the fragment. */
void assemble_text(struct assembler *assembler, struct span text);

/* Defines the symbols. Call it once, after the last text. */
void assembler_finish(struct assembler *assembler);

/* For hooks: syntax.c */

_Noreturn void asm_fail(const struct assembler *assembler, const char *problem);

/* These skip blanks first. asm_peek gives 0 at the statement's end, and asm_take_name an empty span if none is next. */
char asm_peek(struct assembler *assembler);
bool asm_take(struct assembler *assembler, const char *text);
void asm_expect(struct assembler *assembler, const char *text);
struct span asm_take_name(struct assembler *assembler);
struct span asm_string(struct assembler *assembler);

/* All up to the next comma outside parentheses, which it drops. */
struct span asm_take_argument(struct assembler *assembler);

/* A macro's argument, which a blank ends too, unless that is beside an operator. */
struct span asm_take_word(struct assembler *assembler);

size_t asm_name_length(struct span text);
uint8_t asm_take_character(struct span *text); /* which may be escaped */

/* data.c */

static inline uint64_t asm_offset(const struct assembler *assembler) {
  return assembler->piece->bytes.length + assembler->piece->zeros;
}

void asm_align(struct assembler *assembler, unsigned alignment);
void asm_add_bytes(struct assembler *assembler, struct span bytes);

/* rehearsal.c */

/* The number that the value comes to once all the source is read; the value itself if it stays an address. */
struct asm_value asm_foresee(struct assembler *assembler, struct asm_value value);

/* Somewhere to assemble what is then thrown away: a fragment, whose first piece is code. */
struct fragment *asm_scratch(struct arena *arena, const struct object_context *context, uint32_t number,
                             struct piece **piece);

/* For assembler->module, from a fresh assembler in scratch. Its errors are left to the real pass. */
const struct assembler *asm_survey_module(struct assembler *fresh, struct span text);

void asm_check_guesses(struct assembler *assembler);

/* expression.c */

struct asm_value asm_expression(struct assembler *assembler);
int64_t asm_number(struct assembler *assembler);

/* symbols.c */

uint32_t asm_named_symbol(struct assembler *assembler, struct span name);
uint32_t asm_take_symbol(struct assembler *assembler); /* a name, quoted or not */
uint32_t asm_numbered_label(struct assembler *assembler, uint64_t number, bool is_forward);
uint32_t asm_here(struct assembler *assembler);
void asm_define_label(struct assembler *assembler, uint32_t symbol);
void asm_define_numbered_label(struct assembler *assembler, uint64_t number);
void asm_align_with_labels(struct assembler *assembler, unsigned alignment); /* those just defined move along */
bool asm_is_defined(const struct assembler *assembler, uint32_t index);
struct asm_value asm_value_of(struct assembler *assembler, uint32_t index);
void asm_assign(struct assembler *assembler, uint32_t symbol, struct asm_value value);

/* Where a value points, if that is in this fragment's piece; valid once all labels are defined. */
bool asm_find_in_piece(const struct assembler *assembler, struct asm_value value, const struct piece *piece,
                       uint64_t *offset);

/* These are in several files. Each is false for a directive that is not its own. */

bool asm_section_directive(struct assembler *assembler, struct span name);
bool asm_data_directive(struct assembler *assembler, struct span name);
bool asm_frame_directive(struct assembler *assembler, struct span name);
bool asm_symbol_directive(struct assembler *assembler, struct span name);
bool asm_macro_directive(struct assembler *assembler, struct span name, struct span *following);
bool asm_expand_macro(struct assembler *assembler, struct span name);

/* Fields of `size` bytes, for the rest of the statement. */
void asm_fields(struct assembler *assembler, enum reference_kind kind, unsigned size);

/* Removes the next statement from text that has no comments. */
struct span asm_next_statement(const struct assembler *assembler, struct span *text);

/* Assembles text that has no comments, from within a statement. */
void asm_run(struct assembler *assembler, struct span text);

/* Fails if macros may not expand to that many more bytes. */
void asm_check_expansion(struct assembler *assembler, uint64_t bytes);

/* inline.c */

/* What `$N` or `${N:modifier}` stands for. `modifier` is 0 for none. */
struct asm_reference {
  const struct operand *operands;
  uint32_t count;
  uint8_t kind; /* enum binding_kind */
  char modifier;
  int64_t number; /* of an immediate */
};

/* The text of an allocated M_ASM, with its operands put in. */
struct span inline_asm_text(const struct machine_code *code, const struct instruction *instruction,
                            asm_operand_printer *print);

/* Assembles that text, which must end in the function's section, and aligns the code after it. */
void assemble_inline(struct assembler *assembler, const struct machine_code *code,
                     const struct instruction *instruction, asm_operand_printer *print);
