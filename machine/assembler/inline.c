/* The text of an inline asm, in LLVM's notation for its operands. */
#include "machine/assembler/assembler.h"

struct template {
  const struct machine_code *code;
  const struct instruction *instruction;
  const struct site *site;
  asm_operand_printer *print;
  struct buffer text;
};

static _Noreturn void reject(const struct template *template, const char *problem) {
  struct span text = template->site->text, line = span_split(&text, '\n');
  fail_with(template->code->arena->failure, FAILURE_INPUT, template->site->details, "inline assembly '%.*s': %s",
            SPAN_ARGUMENTS(line), problem);
}

static void print_constant(struct template *template, struct asm_reference reference) {
  const struct machine_code *code = template->code;
  const struct operand *operand = reference.operands;
  bool is_plain = !reference.modifier || reference.modifier == 'c' || reference.modifier == 'l';
  if (operand->kind == OPERAND_IMMEDIATE && (is_plain || reference.modifier == 'n')) {
    buffer_print(&template->text, "%lld",
                 (long long)(is_plain ? (uint64_t)reference.number : -(uint64_t)reference.number));
  } else if (operand->kind == OPERAND_SYMBOL && is_plain) {
    struct symbol_use use = code->symbols.items[operand->value];
    fragment_print_symbol(code->function->fragment, &template->text, use.symbol);
    if (use.offset) buffer_print(&template->text, "%+d", use.offset);
  } else {
    reject(template, "a modifier does not suit its operand");
  }
}

static void print_operand(struct template *template, struct span *rest, bool is_braced) {
  const struct site *site = template->site;
  uint64_t index = 0;
  size_t digits = 0;
  for (; digits < rest->length && rest->data[digits] >= '0' && rest->data[digits] <= '9'; digits++)
    index = min_u64(index * 10 + (rest->data[digits] & 15U), UINT32_MAX);
  if (!digits || index >= site->operand_count) reject(template, "a '$' names no operand");
  *rest = (struct span){rest->data + digits, rest->length - digits};
  struct span modifier = is_braced ? span_split(rest, '}') : SPAN("");
  if (modifier.length && (!span_take(&modifier, ":") || modifier.length != 1)) reject(template, "malformed modifier");

  struct asm_operand operand = site->operands[index];
  uint32_t first = operand.first + (operand.is_output ? 0 : site->output_count);
  struct asm_reference reference = {.operands = instruction_operands(template->code, template->instruction) + first,
                                    .count = operand.count,
                                    .number = operand.number,
                                    .kind = operand.is_output ? BIND_REGISTER : site->inputs[operand.first].kind,
                                    .modifier = (char)(modifier.length ? modifier.data[0] : 0)};
  if (!template->print(template->code, reference, &template->text)) print_constant(template, reference);
}

/* Of the dialects in `$( one $| other $)`, the first is ours. Outside them the marks are the source's own characters.
 */
static bool take_dialect_mark(struct span *rest, bool *is_inside, struct buffer *text) {
  if (span_take(rest, "(")) return *is_inside = true;
  bool is_bar = span_take(rest, "|");
  if (!is_bar && !span_take(rest, ")")) return false;
  if (!*is_inside) {
    buffer_byte(text, is_bar ? '|' : '}');
  } else if (is_bar) {
    do span_split(rest, '$');
    while (rest->length && !span_take(rest, ")"));
  }
  *is_inside = false;
  return true;
}

static const struct site *site_of_asm(const struct machine_code *code, const struct instruction *instruction) {
  return &code->frame->sites.items[instruction_operands(code, instruction)[instruction->operand_count - 1].value];
}

struct span inline_asm_text(const struct machine_code *code, const struct instruction *instruction,
                            asm_operand_printer *print) {
  const struct fragment *fragment = code->function->fragment;
  struct template template = {code, instruction, site_of_asm(code, instruction), print, {.arena = fragment->arena}};
  bool is_in_dialect = false;
  for (struct span rest = template.site->text; rest.length;) {
    struct span plain = span_split(&rest, '$');
    buffer_append(&template.text, plain.data, plain.length);
    if (!rest.data || take_dialect_mark(&rest, &is_in_dialect, &template.text)) continue;
    if (span_take(&rest, "$"))
      buffer_byte(&template.text, '$');
    else if (span_take(&rest, "{:uid}"))
      buffer_print(&template.text, "%u%05u", fragment->number + 1, (unsigned)(instruction - code->instructions.items));
    else if (span_take(&rest, "{:private}"))
      buffer_text(&template.text, ".L");
    else if (span_take(&rest, "{:comment}"))
      span_split(&rest, '\n'), buffer_byte(&template.text, '\n');
    else
      print_operand(&template, &rest, span_take(&rest, "{"));
  }
  return buffer_span(&template.text);
}

/* Whether another asm comes right after it, and may finish a word that it began. Only one with labels ends a block. */
static bool is_continued(const struct machine_code *code, const struct instruction *instruction) {
  const struct site *site = site_of_asm(code, instruction);
  for (uint32_t i = 0; i < site->input_count; i++)
    if (site->inputs[i].kind == BIND_LABEL) return false;
  return instruction + 1 < array_end(&code->instructions) && instruction[1].opcode == M_ASM;
}

void assemble_inline(struct assembler *assembler, const struct machine_code *code,
                     const struct instruction *instruction, asm_operand_printer *print) {
  assembler->code = code;
  assembler->print_operand = print;
  assembler->details = site_of_asm(code, instruction)->details;
  if (assembler->extras.start_inline) assembler->extras.start_inline(assembler);
  assemble_text(assembler, inline_asm_text(code, instruction, print));
  if (assembler->section && !assembler->is_rehearsal)
    fail_with(code->arena->failure, FAILURE_INPUT, assembler->details,
              "inline assembly does not return to the function's section");
  if (asm_offset(assembler) % 4 && !is_continued(code, instruction)) asm_align(assembler, 4);
}
