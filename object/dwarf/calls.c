/* Call sites. From them a debugger recovers the values that a callee was entered with, and the frames that tail calls
 * have replaced. */
#include "object/dwarf/entities.h"
#include "object/dwarf/expression.h"
#include "object/dwarf/function.h"

static symbol_ref callee_entry(struct dwarf_writer *writer, uint32_t index) {
  if (index == IR_NO_INDEX) return 0;
  const struct ir_global *callee = &writer->dwarf->module->globals[index];
  if (callee->kind != IR_FUNCTION) return 0;
  if (ir_is_emitted(callee)) return function_place(index, FUNCTION_ENTRY);
  ir_metadata declaration = ir_attachment(callee->attachments, SPAN("dbg"));
  bool is_described =
      declaration <= writer->table->shared_count && writer->dwarf->kinds[declaration] == IR_DI_SUBPROGRAM;
  return is_described ? refer_to(writer, declaration) : 0;
}

/* Both expressions are shorter than 128 bytes. */
static void write_argument(struct dwarf_writer *writer, const struct dwarf_argument *argument) {
  struct entry entry;
  start_entry(&entry, DW_TAG_call_site_parameter);
  set(&entry, AT_LOCATION, true);
  set(&entry, AT_CALL_VALUE, true);
  write_entry(writer, &entry);
  struct piece *info = writer->pieces[DEBUG_INFO];
  for (unsigned is_value = 0; is_value < 2; is_value++) {
    buffer_byte(&info->bytes, 0);
    size_t start = info->bytes.length;
    if (is_value)
      push_value(writer, info, argument->value);
    else
      write_register_location(&info->bytes, argument->reg);
    info->bytes.data[start - 1] = (uint8_t)(info->bytes.length - start);
  }
}

void write_calls(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  array_for_each (call, &function->code->calls) {
    struct entry entry;
    start_entry(&entry, DW_TAG_call_site);
    set(&entry, AT_RETURN_PC, function->start);
    entry.address_offset = call->end;
    set(&entry, AT_CALL_ORIGIN, callee_entry(writer, call->callee));
    set(&entry, AT_TAIL_CALL, call->is_tail);
    /* A debugger trusts the arguments only if it can check the callee. */
    set(&entry, AT_CHILDREN, call->argument_count && entry_has(&entry, AT_CALL_ORIGIN));
    write_entry(writer, &entry);
    for (uint32_t i = 0; i < call->argument_count && entry_has(&entry, AT_CHILDREN); i++)
      write_argument(writer, &function->code->arguments.items[call->first_argument + i]);
    end_children(writer, &entry);
  }
}

void write_stand_in(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  struct entry entry;
  define_here(writer, function_place(function->body->function->index, FUNCTION_ENTRY), DEBUG_INFO);
  start_entry(&entry, DW_TAG_subprogram);
  set(&entry, AT_DECLARATION, true);
  set(&entry, AT_OWN_NAME, true);
  write_entry(writer, &entry);
  write_string(&writer->pieces[DEBUG_INFO]->bytes, function->body->function->name);
}
