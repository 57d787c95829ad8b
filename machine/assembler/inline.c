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
    buffer_print(&template->text, "%lld", (is_plain ? 1LL : -1LL) * (int32_t)operand->value);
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
                                    .kind = operand.is_output ? BIND_REGISTER : site->inputs[operand.first].kind,
                                    .modifier = (char)(modifier.length ? modifier.data[0] : 0)};
  if (!template->print(template->code, reference, &template->text)) print_constant(template, reference);
}

/* Of the dialects in `$( one $| other $)`, the first is ours. */
static void skip_other_dialects(struct span *rest) {
  do span_split(rest, '$');
  while (rest->length && !span_take(rest, ")"));
}

static const struct site *site_of_asm(const struct machine_code *code, const struct instruction *instruction) {
  return &code->frame->sites.items[instruction_operands(code, instruction)[instruction->operand_count - 1].value];
}

struct span inline_asm_text(const struct machine_code *code, const struct instruction *instruction,
                            asm_operand_printer *print) {
  const struct fragment *fragment = code->function->fragment;
  struct template template = {code, instruction, site_of_asm(code, instruction), print, {.arena = fragment->arena}};
  for (struct span rest = template.site->text; rest.length;) {
    struct span plain = span_split(&rest, '$');
    buffer_append(&template.text, plain.data, plain.length);
    if (!rest.data || span_take(&rest, "(") || span_take(&rest, ")")) continue;
    if (span_take(&rest, "$"))
      buffer_byte(&template.text, '$');
    else if (span_take(&rest, "|"))
      skip_other_dialects(&rest);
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

void assemble_inline(struct assembler *assembler, const struct machine_code *code,
                     const struct instruction *instruction, asm_operand_printer *print) {
  assembler->details = site_of_asm(code, instruction)->details;
  assemble_text(assembler, inline_asm_text(code, instruction, print));
  const char *problem = assembler->section                   ? "does not return to the function's section"
                        : assembler->piece->bytes.length % 4 ? "leaves the code after it unaligned"
                                                             : NULL;
  if (problem) fail_with(code->arena->failure, FAILURE_INPUT, assembler->details, "inline assembly %s", problem);
}
