#include "object/dwarf/expression.h"

enum { LONGEST_EXPRESSION = 64 };

/* -1 for an operation that we cannot translate. */
static int operand_count(uint64_t operation) {
  switch (operation) {
  case IR_DI_OP_FRAGMENT:
  case IR_DI_OP_CONVERT: return 2;
  case DW_OP_constu:
  case DW_OP_consts:
  case DW_OP_plus_uconst:
  case IR_DI_OP_ARGUMENT:
  case DW_OP_deref_size: return 1;
  case DW_OP_deref:
  case DW_OP_xderef:
  case DW_OP_dup ... DW_OP_over:
  case DW_OP_swap:
  case DW_OP_abs ... DW_OP_plus:
  case DW_OP_shl ... DW_OP_xor:
  case DW_OP_eq ... DW_OP_ne:
  case DW_OP_lit0 ... DW_OP_reg0 - 1:
  case DW_OP_stack_value: return 0;
  default: return -1;
  }
}

struct dwarf_part expression_part(const struct ir_di *expression) {
  struct dwarf_part part = {.end = DWARF_WHOLE};
  const uint64_t *operations = expression->operations;
  uint32_t count = expression->operation_count;
  if (count < 3 || operations[count - 3] != IR_DI_OP_FRAGMENT) return part;
  uint64_t start = operations[count - 2], size = operations[count - 1];
  if (start >= DWARF_WHOLE / 2 || size >= DWARF_WHOLE / 2) return (struct dwarf_part){0};
  return (struct dwarf_part){.start = (uint32_t)start, .end = (uint32_t)(start + size)};
}

static uint32_t computing_length(const struct ir_di *expression) {
  return expression->operation_count - (expression_part(expression).end == DWARF_WHOLE ? 0 : 3);
}

bool expression_computes(const struct ir_di *expression) { return computing_length(expression); }

/* LLVM writes a signed and an unsigned comparison alike, and leaves the bits above a narrow value to chance. Such an
 * expression would show wrong values. */
static bool is_ambiguous(uint64_t operation, bool has_loose_bits) {
  if (operation >= DW_OP_ge && operation <= DW_OP_lt) return true;
  return has_loose_bits && (operation == DW_OP_shr || operation == DW_OP_shra || operation == DW_OP_div ||
                            operation == DW_OP_mod || operation == DW_OP_eq || operation == DW_OP_ne);
}

/* The index of the last operation that computes, or -1 if there is one that we cannot translate. DWARF's stack is as
 * wide as an address. */
static int last_operation(const struct dwarf_writer *writer, const struct located_part *located) {
  const uint64_t *operations = located->expression->operations;
  uint32_t length = computing_length(located->expression), last = 0, address_bits = 8 * writer->dwarf->address_size;
  if (length > LONGEST_EXPRESSION || located->place.size > writer->dwarf->address_size) return -1;
  bool is_narrow = !located->is_address && located->place.size && located->place.size < writer->dwarf->address_size;
  for (unsigned i = 0; i < located->more_count; i++) {
    if (located->more[i].size > writer->dwarf->address_size) return -1;
    is_narrow |= located->more[i].size < writer->dwarf->address_size;
  }
  bool has_loose_bits = is_narrow;
  for (uint32_t i = 0; i < length; i += 1 + (uint32_t)operand_count(operations[i])) {
    int count = operand_count(operations[i]);
    if (count < 0 || i + (uint32_t)count >= length || operations[i] == IR_DI_OP_FRAGMENT) return -1;
    if (operations[i] == IR_DI_OP_CONVERT && operations[i + 1] - 1 >= address_bits) return -1;
    if (operations[i] == DW_OP_stack_value && i + 1 != length) return -1;
    if (operations[i] == IR_DI_OP_ARGUMENT && operations[i + 1] > located->more_count) return -1;
    if (is_ambiguous(operations[i], has_loose_bits)) return -1;
    /* A conversion of one argument says nothing of the others. */
    if (operations[i] == IR_DI_OP_CONVERT) has_loose_bits = located->more_count && is_narrow;
    last = i;
  }
  return (int)last;
}

/* `first` is the short form's operation for register 0. */
static void write_register(struct buffer *bytes, uint8_t first, uint8_t general, unsigned reg) {
  if (reg < 32)
    buffer_byte(bytes, (uint8_t)(first + reg));
  else
    write_operation(bytes, general, reg);
}

static void push_sum(struct buffer *bytes, unsigned reg, int64_t offset) {
  write_register(bytes, DW_OP_breg0, DW_OP_bregx, reg);
  buffer_sleb(bytes, offset);
}

void write_register_location(struct buffer *bytes, unsigned reg) { write_register(bytes, DW_OP_reg0, DW_OP_regx, reg); }

static void push_constant(struct buffer *bytes, int64_t value) {
  if (value >= 0 && value < 32) {
    buffer_byte(bytes, (uint8_t)(DW_OP_lit0 + value));
    return;
  }
  buffer_byte(bytes, DW_OP_consts);
  buffer_sleb(bytes, value);
}

static void add_constant(struct buffer *bytes, int64_t value) {
  if (value > 0) write_operation(bytes, DW_OP_plus_uconst, (uint64_t)value);
  if (value >= 0) return;
  push_constant(bytes, value);
  buffer_byte(bytes, DW_OP_plus);
}

static void push_global(struct dwarf_writer *writer, struct piece *out, uint32_t index) {
  const struct dwarf_module *dwarf = writer->dwarf;
  if (!dwarf->module->globals[index].tls_model) {
    buffer_byte(&out->bytes, dwarf->is_split ? DW_OP_addrx : DW_OP_addr);
    write_address(writer, out, REFERENCE_ABSOLUTE, global_symbol(index), 0);
    return;
  }
  buffer_byte(&out->bytes, dwarf->is_split ? DW_OP_constx : dwarf->address_size == 4 ? DW_OP_const4u : DW_OP_const8u);
  write_address(writer, out, REFERENCE_TLS_OFFSET, global_symbol(index),
                writer->fragment->context->format->tls_offset_bias);
  buffer_byte(&out->bytes, dwarf->version >= 5 ? DW_OP_form_tls_address : DW_OP_GNU_push_tls_address);
}

static void push_entry_value(const struct dwarf_writer *writer, struct buffer *bytes, unsigned reg) {
  write_operation(bytes, writer->dwarf->version >= 5 ? DW_OP_entry_value : DW_OP_GNU_entry_value, 0);
  size_t start = bytes->length;
  write_register_location(bytes, reg);
  bytes->data[start - 1] = (uint8_t)(bytes->length - start);
}

void push_value(struct dwarf_writer *writer, struct piece *out, struct dwarf_place place) {
  struct buffer *bytes = &out->bytes;
  switch (place.kind) {
  case DWARF_NOWHERE: return;
  case DWARF_CONSTANT: push_constant(bytes, (int64_t)((uint64_t)place.offset + (uint64_t)place.addend)); return;
  case DWARF_GLOBAL: push_global(writer, out, (uint32_t)place.offset); break;
  case DWARF_ENTRY: push_entry_value(writer, bytes, place.reg); break;
  case DWARF_MEMORY:
    push_sum(bytes, place.reg, place.offset);
    if (place.size == writer->dwarf->address_size)
      buffer_byte(bytes, DW_OP_deref);
    else
      write_operation(bytes, DW_OP_deref_size, place.size);
    break;
  case DWARF_SCALED:
    push_sum(bytes, place.reg, 0);
    push_constant(bytes, place.size);
    buffer_byte(bytes, DW_OP_shr);
    add_constant(bytes, place.offset);
    break;
  default: push_sum(bytes, place.reg, place.offset + place.addend); return;
  }
  add_constant(bytes, place.addend);
}

static void write_plain_value(struct dwarf_writer *writer, struct piece *out, struct dwarf_place place) {
  if (place.kind == DWARF_REGISTER && !place.addend) {
    write_register_location(&out->bytes, place.reg);
  } else if (place.kind == DWARF_MEMORY && !place.addend) {
    push_sum(&out->bytes, place.reg, place.offset);
  } else if (place.kind == DWARF_CONSTANT && place.size > writer->dwarf->address_size && place.size <= 8) {
    write_operation(&out->bytes, DW_OP_implicit_value, place.size);
    fragment_integer(writer->fragment, out, (uint64_t)place.offset, place.size);
  } else if (place.kind != DWARF_NOWHERE) {
    push_value(writer, out, place);
    buffer_byte(&out->bytes, DW_OP_stack_value);
  }
}

/* Extends the low bits over the whole of the stack's top. */
static void write_conversion(const struct dwarf_writer *writer, struct buffer *bytes, uint64_t bits,
                             uint64_t encoding) {
  uint64_t spare = 8 * writer->dwarf->address_size - bits;
  if (!spare) return;
  push_constant(bytes, (int64_t)spare);
  buffer_byte(bytes, DW_OP_shl);
  push_constant(bytes, (int64_t)spare);
  buffer_byte(bytes, encoding == DW_ATE_signed ? DW_OP_shra : DW_OP_shr);
}

/* Nothing, if the part cannot be described. */
static void write_part(struct dwarf_writer *writer, struct piece *out, const struct located_part *located) {
  const uint64_t *operations = located->expression->operations;
  uint32_t length = computing_length(located->expression);
  if (!length && !located->is_address) {
    write_plain_value(writer, out, located->place);
    return;
  }
  if (!length && located->place.size <= writer->dwarf->address_size && !located->more_count) {
    push_value(writer, out, located->place);
    return;
  }
  int last = last_operation(writer, located);
  if (last < 0) return;
  /* A value that is loaded last is simply in memory. */
  if (!located->is_address && operations[last] == DW_OP_deref) length--;
  /* With several arguments, the expression pushes each itself. */
  bool names_arguments = false;
  for (uint32_t i = 0; i < length; i += 1 + (uint32_t)operand_count(operations[i]))
    names_arguments |= operations[i] == IR_DI_OP_ARGUMENT;
  if (!names_arguments) push_value(writer, out, located->place);
  for (const uint64_t *at = operations; length && at < operations + length; at += 1 + operand_count(*at)) {
    if (*at == IR_DI_OP_ARGUMENT) {
      push_value(writer, out, at[1] ? located->more[at[1] - 1] : located->place);
      continue;
    }
    if (*at == DW_OP_constu && at[1] < 32) {
      push_constant(&out->bytes, (int64_t)at[1]);
      continue;
    }
    if (*at == IR_DI_OP_CONVERT) {
      write_conversion(writer, &out->bytes, at[1], at[2]);
      continue;
    }
    buffer_byte(&out->bytes, (uint8_t)*at);
    if (*at == DW_OP_consts)
      buffer_sleb(&out->bytes, (int64_t)at[1]);
    else if (operand_count(*at))
      buffer_uleb(&out->bytes, *at == DW_OP_deref_size ? at[1] & 15 : at[1]);
  }
}

static void end_part(struct buffer *bytes, uint32_t bits) {
  write_operation(bytes, bits % 8 ? DW_OP_bit_piece : DW_OP_piece, bits % 8 ? bits : bits / 8);
  if (bits % 8) buffer_uleb(bytes, 0);
}

/* Two pieces, in the order of memory; none if the variable is computed from the pair. */
static bool write_pair(struct dwarf_writer *writer, struct piece *out, const struct located_part *located) {
  if (located->is_address || computing_length(located->expression)) return false;
  for (unsigned half = 0; half < 2; half++) {
    unsigned is_high = half != writer->fragment->context->format->is_big_endian;
    write_plain_value(writer, out,
                      (struct dwarf_place){.kind = DWARF_REGISTER, .reg = (uint16_t)(located->place.reg + is_high)});
    end_part(&out->bytes, 4U * located->place.size);
  }
  return true;
}

void write_location(struct dwarf_writer *writer, struct piece *out, struct located_part *parts, uint32_t count) {
  for (uint32_t i = 1; i < count; i++) {
    struct located_part moved = parts[i];
    uint32_t j = i;
    for (; j && parts[j - 1].part.start > moved.part.start; j--) parts[j] = parts[j - 1];
    parts[j] = moved;
  }
  uint32_t described = 0;
  for (const struct located_part *located = parts; located < parts + count; located++) {
    if (located->part.start < described || located->part.start == located->part.end) continue;
    bool is_pair = located->place.kind == DWARF_PAIR;
    if (located->part.end == DWARF_WHOLE) {
      if (is_pair)
        write_pair(writer, out, located);
      else
        write_part(writer, out, located);
      return;
    }
    if (located->part.start > described) end_part(&out->bytes, located->part.start - described);
    uint32_t bits = located->part.end - located->part.start;
    if (!is_pair) write_part(writer, out, located);
    if (!is_pair || bits != 8U * located->place.size || !write_pair(writer, out, located)) end_part(&out->bytes, bits);
    described = located->part.end;
  }
}

void write_location_attribute(struct dwarf_writer *writer, struct located_part *parts, uint32_t count) {
  struct piece *info = writer->pieces[DEBUG_INFO];
  /* The length comes first, so it gets a fixed size: two bytes hold that of MAX_PARTS longest expressions. */
  bool is_short = count == 1 && parts->expression->operation_count <= 6;
  size_t start = info->bytes.length + (is_short ? 1 : 2);
  buffer_zeros(&info->bytes, is_short ? 1 : 2);
  write_location(writer, info, parts, count);
  size_t length = info->bytes.length - start;
  if (!is_short) info->bytes.data[start - 2] = (uint8_t)(length | 0x80);
  info->bytes.data[start - 1] = (uint8_t)(is_short ? length : length >> 7);
}
