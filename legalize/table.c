/* Builds a target's table. */
#include "legalize/expand.h"

/* What step 3 does to any integer, and so what every legal one must have. */
#define INTEGER_BASICS OP_ADD, OP_SUB, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_SHL, OP_LSHR, OP_ASHR, OP_ICMP
#define RESIZES OP_ZEXT, OP_SEXT, OP_ANYEXT, OP_TRUNC

void legality_set_list(struct legality *table, dag_type type, enum action action, const uint8_t *ops, size_t count) {
  for (size_t i = 0; i < count; i++) table->actions[type][ops[i]] = (uint8_t)action;
}

static void set_all(struct legality *table, dag_type type, enum action action) {
  for (unsigned op = 0; op < OP_FIRST_TARGET; op++)
    table->actions[type][op] = op_keys[op] == KEY_NONE || op_keys[op] == KEY_LANES ? ACTION_KEEP : (uint8_t)action;
}

void legality_init(struct legality *table) {
  memset(table, 0, sizeof *table);
  table->is_legal[TYPE_VOID] = table->is_legal[TYPE_I1] = table->is_legal[TYPE_SPECIAL] = true;

  set_all(table, TYPE_I1, ACTION_EXPAND);
  legality_set(table, TYPE_I1, ACTION_KEEP, RESIZES, OP_SELECT);
  for (unsigned type = TYPE_I1 + 1; type <= TYPE_F128; type++)
    memcpy(table->actions[type], table->actions[TYPE_I1], sizeof table->actions[type]);
  legality_set(table, TYPE_I1, ACTION_KEEP, OP_AND, OP_OR, OP_XOR);
  for (unsigned type = TYPE_I1 + 1; type <= TYPE_I128; type++)
    legality_set(table, type, ACTION_KEEP, INTEGER_BASICS, OP_SEXT_IN);
  table->least_align_log2[TYPE_I16] = 1;
}

void legality_add_type(struct legality *table, dag_type type) {
  const struct type_info *info = &fixed_types[type];
  table->is_legal[type] = true;
  table->least_align_log2[type] = (uint8_t)log2_floor(info->bits * max_u32(info->lanes, 1) / 8);
  if (info->lanes) {
    set_all(table, type, ACTION_SCALARIZE);
  } else if (!is_scalar_float(type)) {
    legality_set(table, type, ACTION_EXPAND, OP_SEXT_IN);
    if (type > table->word_type) table->word_type = type;
  }
}
