#include "driver/flags.h"
#include "isel/target.h"
#include "targets/mips/lower.h"
#include "tests/rules/trial.h"

static const struct op_info generic_ops[] = {
#define OP(NAME, name, inputs, properties) OP_INFO(name, inputs, properties),
#include "dag/ops.def"
#undef OP
};

static void add_type_with_everything(struct legality *table, dag_type type) {
  legality_add_type(table, type);
  memset(table->actions[type], ACTION_KEEP, sizeof table->actions[type]);
}

static struct machine made_up(struct arena *arena, const char *name, bool is_big_endian, bool is_rich) {
  struct legality *table = arena_new(arena, struct legality, 1);
  legality_init(table);
  legality_add_type(table, TYPE_I32);
  legality_add_type(table, TYPE_F64);
  legality_set(table, TYPE_I32, ACTION_KEEP, OP_SITOFP);
  legality_set(table, TYPE_F64, ACTION_KEEP, OP_SITOFP);
  static const dag_type rich_types[] = {TYPE_I32, TYPE_I64, TYPE_F32, TYPE_F64, TYPE_V4I32, TYPE_V4I8, TYPE_V2I16};
  for (size_t i = 0; is_rich && i < COUNT_OF(rich_types); i++) add_type_with_everything(table, rich_types[i]);
  if (is_rich) table->least_align_log2[TYPE_I32] = table->least_align_log2[TYPE_I64] = 0;
  struct dag_target target = {.ops = generic_ops,
                              .legality = table,
                              .is_big_endian = is_big_endian,
                              .pointer_type = TYPE_I32,
                              .stack_pointer_type = TYPE_I32,
                              .selects_constants_slowly = is_rich,
                              .max_multiply_steps = is_rich ? 3 : 12};
  return (struct machine){name, arena_copy(arena, &target, sizeof target), NULL, 0};
}

struct value apply(struct evaluator *evaluator, unsigned op, dag_type type, struct value a, struct value b) {
  struct value result;
  evaluate(evaluator, &(struct node){.op = (uint8_t)op, .type = type}, (struct value[]){a, b}, &result);
  return result;
}

struct value field(struct evaluator *evaluator, struct value whole, uint32_t first, dag_type type) {
  return unpack_lanes(evaluator, type,
                      (struct lane){big_field(whole.lanes->bits, first, type), whole.lanes->is_poison});
}

static const struct {
  const char *ops, *triple, *cpu, *features;
  bool (*evaluate_other)(struct interpreter *, const struct node *, const struct value *, struct value *);
  size_t state_size;
} real_machines[] = {
    {"targets/mips/ops.def", "mipsel-linux-gnu", "mips32r2", "", evaluate_mips, sizeof(struct mips_function)},
    {"targets/mips/ops.def", "mips-linux-gnu", "mips32r5", "+msa,+fp64", evaluate_mips, sizeof(struct mips_function)},
    {"targets/mips/ops.def", "mips64el-linux-gnuabi64", "mips64r2", "", evaluate_mips, sizeof(struct mips_function)},
    {"targets/amdgpu/ops.def", "amdgcn-amd-amdhsa", "gfx942", "", evaluate_amdgpu, 0},
};

machine_array test_machines(struct arena *arena, const char *ops) {
  machine_array machines = {0};
  for (size_t i = 0; ops && i < COUNT_OF(real_machines); i++) {
    if (!same_text(ops, real_machines[i].ops)) continue;
    const char *triple = real_machines[i].triple, *cpu = real_machines[i].cpu;
    const struct target_family *family = find_target_family(span_of(triple));
    struct settings *settings = arena_raw(arena, struct settings, 1);
    parse_flags(settings, NULL, arena);
    choose_target_options(settings, family);
    settings->options.triple = triple;
    settings->options.cpu = cpu;
    settings->options.features = real_machines[i].features;
    const struct target *target = family->create(&settings->options, span_of(""), span_of(""), 0, arena);
    array_push(arena, &machines,
               (struct machine){cpu, &target->dag, real_machines[i].evaluate_other, real_machines[i].state_size});
  }
  if (ops) return machines;
  array_push(arena, &machines, made_up(arena, "rich, little-endian", false, true));
  array_push(arena, &machines, made_up(arena, "rich, big-endian", true, true));
  array_push(arena, &machines, made_up(arena, "plain, little-endian", false, false));
  array_push(arena, &machines, made_up(arena, "plain, big-endian", true, false));
  return machines;
}
