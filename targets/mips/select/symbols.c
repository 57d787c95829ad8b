/* Addresses of symbols, directly or through the global offset table, and the calls and jumps that use them. */
#include "ir/module.h"
#include "object/globals.h"
#include "targets/mips/select/select.h"

/* One GOT entry for each local symbol saves an instruction, but a GOT holds only 8,000 entries. */
enum { MAX_GLOBALS_FOR_OWN_ENTRIES = 2000 };

static const struct ir_global *global_of(const struct dag *dag, symbol_ref symbol) {
  if (symbol_kind(symbol) == SYMBOL_GLOBAL) return &dag->function->module->globals[symbol_index(symbol)];
  return symbol_kind(symbol) == SYMBOL_NAME
             ? ir_find_global(dag->function->module, fragment_symbol_name(dag->function->fragment, symbol))
             : NULL;
}

static bool is_local(const struct dag *dag, symbol_ref symbol) {
  const struct ir_global *global = global_of(dag, symbol);
  if (global) return ir_is_local(global);
  return symbol_kind(symbol) == SYMBOL_LABEL ||
         is_temporary_name(fragment_symbol_name(dag->function->fragment, symbol));
}

/* Whether its address comes in two parts, a page and an offset in it. */
static bool has_page(const struct selection *s, symbol_ref symbol) {
  return !cpu_of(s)->is_pic || is_local(s->dag, symbol);
}

static bool may_have_own_entry(const struct selection *s, symbol_ref symbol) {
  return cpu_of(s)->is_pic && cpu_of(s)->abi != MIPS_O32 && !cpu_of(s)->has_xgot &&
         symbol_kind(symbol) == SYMBOL_GLOBAL && s->dag->function->module->global_count <= MAX_GLOBALS_FOR_OWN_ENTRIES;
}

struct operand global_pointer(struct selection *s) {
  return select_anchor(s, dag_op(s->dag, OP_MIPS_GLOBAL_POINTER, pointer_type(s), 0, 0, 0));
}

static struct operand use_symbol(struct selection *s, unsigned op, symbol_ref symbol, int32_t offset) {
  return select_use(s, dag_op(s->dag, op, pointer_type(s), symbol, (uint32_t)offset, PART_PAGE));
}

static struct operand load_entry(struct selection *s, struct operand result, symbol_ref symbol, int32_t offset,
                                 enum mips_modifier modifier) {
  struct operand entry = select_symbol(s, symbol, offset, modifier);
  return emit_value(s, load_for(pointer_type(s)), result, global_pointer(s), entry);
}

static struct operand high_half(struct selection *s, struct operand result, symbol_ref symbol, int32_t offset,
                                enum mips_modifier modifier) {
  return emit_value(s, MIPS_LUI, result, select_symbol(s, symbol, offset, modifier));
}

static struct operand load_global_entry(struct selection *s, struct operand result, symbol_ref symbol, bool is_call) {
  dag_type type = pointer_type(s);
  if (!cpu_of(s)->has_xgot)
    return load_entry(s, result, symbol, 0,
                      is_call                      ? MIPS_CALL16
                      : cpu_of(s)->abi == MIPS_O32 ? MIPS_GOT
                                                   : MIPS_GOT_DISP);
  struct operand high = high_half(s, select_temporary(s, type), symbol, 0, is_call ? MIPS_CALL_HI : MIPS_GOT_HI);
  struct operand base = select_temporary(s, type);
  emit_value(s, add_for(type), base, high, global_pointer(s));
  return emit_value(s, load_for(type), result, base, select_symbol(s, symbol, 0, is_call ? MIPS_CALL_LO : MIPS_GOT_LO));
}

static void select_page(struct selection *s, symbol_ref symbol, int32_t offset) {
  const struct mips_subtarget *cpu = cpu_of(s);
  if (cpu->is_pic) {
    load_entry(s, select_result(s), symbol, offset, cpu->abi == MIPS_O32 ? MIPS_GOT : MIPS_GOT_PAGE);
  } else if (cpu->has_32_bit_symbols) {
    high_half(s, select_result(s), symbol, offset, MIPS_HI);
  } else {
    struct operand value = high_half(s, select_temporary(s, TYPE_I64), symbol, offset, MIPS_HIGHEST);
    for (unsigned step = 0; step < 2; step++) {
      struct operand part = select_symbol(s, symbol, offset, step ? MIPS_HI : MIPS_HIGHER);
      value = emit_value(s, MIPS_DADDIU, select_temporary(s, TYPE_I64), value, part);
      value = emit_value(s, MIPS_DSLL, step ? select_result(s) : select_temporary(s, TYPE_I64), value,
                         immediate_operand(16));
    }
  }
}

/* Only an address within the variable is sure to be in reach. */
static bool is_near_global_pointer(const struct selection *s, symbol_ref symbol, int32_t offset) {
  const struct small_data *small = &s->dag->function->fragment->context->format->small_data;
  if (likely(!small->limit) || cpu_of(s)->has_abicalls || symbol_kind(symbol) != SYMBOL_GLOBAL) return false;
  const struct ir_global *global = global_of(s->dag, symbol);
  return is_small_data(small, global) && offset >= 0 && (uint64_t)offset <= min_u64(global->type->size, INT16_MAX);
}

struct address_operands symbol_base_and_offset(struct selection *s, symbol_ref symbol, int32_t offset) {
  const struct mips_subtarget *cpu = cpu_of(s);
  if (is_near_global_pointer(s, symbol, offset))
    return (struct address_operands){register_operand(MIPS_GP), select_symbol(s, symbol, offset, MIPS_GP_REL)};
  if (!has_page(s, symbol) || (may_have_own_entry(s, symbol) && fits_signed(offset, 16)))
    return (struct address_operands){use_symbol(s, OP_SYMBOL, symbol, 0), immediate_operand(offset)};
  /* An aligned run of bytes is all in one page, so its accesses can share a base. */
  const struct ir_global *global = global_of(s->dag, symbol);
  bool uses_got_page = cpu->is_pic && cpu->abi != MIPS_O32;
  uint64_t run = global && global->alignment ? min_u64(global->alignment, 0x8000) : 1;
  struct operand page = use_symbol(s, OP_MIPS_SYMBOL, symbol, offset & -(int32_t)run);
  return (struct address_operands){page, select_symbol(s, symbol, offset, uses_got_page ? MIPS_GOT_OFST : MIPS_LO)};
}

bool mips_select_symbol_address(struct selection *s, symbol_ref symbol, int32_t offset) {
  if (!offset && (!has_page(s, symbol) || may_have_own_entry(s, symbol))) {
    load_global_entry(s, select_result(s), symbol, false);
    return true;
  }
  struct address_operands address = symbol_base_and_offset(s, symbol, offset);
  emit_value(s, add_immediate_for(pointer_type(s)), select_result(s), address.base, address.offset);
  return true;
}

bool mips_select_symbol_part(struct selection *s, symbol_ref symbol, int32_t offset, enum mips_symbol_part part) {
  dag_type type = pointer_type(s);
  struct operand base, low;
  switch (part) {
  case PART_PAGE: select_page(s, symbol, offset); return true;
  case PART_LOADED_THREAD_OFFSET: load_entry(s, select_result(s), symbol, 0, MIPS_GOTTPREL); return true;
  case PART_TLS_GENERAL:
  case PART_TLS_MODULE:
    base = global_pointer(s);
    low = select_symbol(s, symbol, 0, part == PART_TLS_MODULE ? MIPS_TLSLDM : MIPS_TLSGD);
    break;
  default:
    base =
        high_half(s, select_temporary(s, type), symbol, 0, part == PART_THREAD_OFFSET ? MIPS_TPREL_HI : MIPS_DTPREL_HI);
    low = select_symbol(s, symbol, 0, part == PART_THREAD_OFFSET ? MIPS_TPREL_LO : MIPS_DTPREL_LO);
  }
  emit_value(s, add_immediate_for(type), select_result(s), base, low);
  return true;
}

/* Another object's function may be position-independent and want its address in $25. A linker puts a stub in front of
 * it for that, but the stub holds only 32 bits. */
static bool may_call_directly(const struct mips_subtarget *cpu, const struct ir_global *callee) {
  if (cpu->is_pic) return false;
  const struct ir_attribute_set *attributes = callee ? callee->attributes->function : &ir_empty_attribute_set;
  if (cpu->has_long_calls ? !ir_string_attribute(attributes, SPAN("short-call")).data
                          : !!ir_string_attribute(attributes, SPAN("long-call")).data)
    return false;
  return cpu->has_32_bit_symbols || !cpu->has_abicalls || (callee && ir_is_local(callee));
}

/* A call through a lazily bound entry may reach a stub, which needs $gp. Under n32 and n64 a tail call has restored
 * its caller's by then, so it takes the function's real address. */
bool mips_select_call(struct selection *s, const struct node *node) {
  const struct mips_subtarget *cpu = cpu_of(s);
  node_id callee = node_inputs(s->dag, node)[0];
  symbol_ref symbol =
      node_op(s->dag, callee) == OP_SYMBOL && !node_in(s->dag, callee, 1) ? node_in(s->dag, callee, 0) : 0;
  const struct ir_global *global = global_of(s->dag, symbol);
  if (global && global->kind == IR_VARIABLE) symbol = 0;
  bool is_tail = node->op == OP_TAIL_CALL;
  struct operand lead[3] = {symbol ? select_symbol(s, symbol, 0, MIPS_PLAIN) : (struct operand){0}};
  if (symbol && may_call_directly(cpu, global)) {
    select_site(s, is_tail ? MIPS_TAIL_CALL_DIRECT : MIPS_CALL_DIRECT, lead, 1, 1);
    return true;
  }
  unsigned count = 2;
  if (!symbol || has_page(s, symbol) || (is_tail && cpu->abi != MIPS_O32)) {
    lead[1] = select_fixed_use(s, callee, MIPS_T9);
  } else {
    lead[1] = load_global_entry(s, select_temporary(s, pointer_type(s)), symbol, true);
    lead[1].reg = MIPS_T9;
    if (!global || !global->dso_local || !ir_is_emitted(global)) {
      lead[count] = global_pointer(s);
      lead[count++].reg = MIPS_GP;
    }
  }
  select_site(s, is_tail ? MIPS_TAIL_CALL : MIPS_CALL, lead, count, 1);
  return true;
}

bool mips_select_table_jump(struct selection *s, node_id index) {
  dag_type type = pointer_type(s);
  struct address_operands table = symbol_base_and_offset(s, select_jump_table(s), 0);
  struct operand position = select_use(s, index), entry = select_temporary(s, type);
  struct operand scale = immediate_operand(type == TYPE_I64 ? 3 : 2);
  if (cpu_of(s)->release == 6) {
    emit_value(s, type == TYPE_I64 ? MIPS_DLSA : MIPS_LSA, entry, position, table.base, scale);
  } else {
    position = emit_value(s, type == TYPE_I64 ? MIPS_DSLL : MIPS_SLL, select_temporary(s, type), position, scale);
    emit_value(s, add_for(type), entry, position, table.base);
  }
  struct operand target = emit_value(s, load_for(type), select_temporary(s, type), entry, table.offset);
  if (cpu_of(s)->is_pic) {
    struct operand base = global_pointer(s);
    target = emit_value(s, add_for(type), select_temporary(s, type), target, base);
  }
  emit_effect(s, MIPS_JUMP_REGISTER, target);
  return true;
}
