/* A function's passes, in order. */
#include "driver/function.h"

#include "combine/combine.h"
#include "combine/loops/loops.h"
#include "dag/lower/lower.h"
#include "ir/read.h"
#include "isel/target.h"
#include "legalize/legalize.h"
#include "machine/debug/describe.h"
#include "machine/layout.h"
#include "machine/regalloc.h"

struct compilation {
  struct function function;
  struct dag dag;
  const struct target *target;
  struct machine_code *code;       /* from selection on */
  struct description *description; /* with debug information */
};

static bool is_described(const struct ir_module *module, const struct ir_global *function) {
  return module->has_debug_info || ir_is_kernel(function);
}

/* Only descriptions read a body after lowering, so most bodies live in scratch memory. */
static void decode(struct dag *dag) {
  struct arena *arena = is_described(dag->function->module, dag->function->global) ? dag->arena : dag->arena->scratch;
  dag->function->body = ir_decode(dag->function->module, dag->function->global, arena);
  arena_collect(arena);
}

static void drop_body(struct dag *dag) {
  if (is_described(dag->function->module, dag->function->global))
    ir_retire_instructions(dag->function->body, dag->arena);
  else
    dag->function->body = NULL;
}

static void retire_code(const struct machine_code *code) {
  arena_retire(code->arena, code->instructions.items);
  arena_retire(code->arena, code->operands.items);
  arena_retire(code->arena, code->blocks.items);
}

static void run_pass(struct compilation *compilation, enum phase phase, const struct dwarf_module *dwarf) {
  struct dag *dag = &compilation->dag;
  const struct target *target = compilation->target;
  switch (phase) {
  case PHASE_DECODE: decode(dag); break;
  case PHASE_LOWER: dag_lower(dag, dag->function->body); break;
  case PHASE_COMBINE: combine(dag); break;
  case PHASE_LOOPS: reduce_loops(dag); break;
  case PHASE_LEGALIZE: legalize(dag, combine); break;
  case PHASE_PREPARE: target->before_selection(dag); break;
  case PHASE_SELECT: compilation->code = select_function(dag, &target->select, &target->machine); break;
  case PHASE_REFINE: target->after_selection(compilation->code); break;
  case PHASE_ALLOCATE:
    if (dwarf) compilation->description = prepare_description(compilation->code, dag, dwarf);
    dag_retire_graph(dag);
    arena_collect(dag->arena);
    allocate_registers(compilation->code);
    break;
  case PHASE_LAYOUT: lay_out_blocks(compilation->code); break;
  default:
    target->emit(compilation->code);
    if (dwarf) describe_code(compilation->description);
    retire_code(compilation->code);
  }
}

static bool has_phase(const struct compilation *compilation, enum phase phase) {
  if (phase == PHASE_COMBINE || phase == PHASE_LOOPS) return compilation->dag.function->level;
  if (phase == PHASE_PREPARE) return compilation->target->before_selection;
  return phase != PHASE_REFINE || compilation->target->after_selection;
}

/* For --print-after. */
static void list(const struct compilation *compilation, enum phase phase) {
  const struct dag *dag = &compilation->dag;
  const struct options *options = dag->function->options;
  struct buffer *log = &dag->function->fragment->log;
  if (strcmp(options->print_after, phase_names[phase]) != 0 && strcmp(options->print_after, "all") != 0) return;
  if (compilation->code && options->print_as_dot) return;
  buffer_print(log, "%s %.*s after %s\n", options->print_as_dot ? "//" : ";",
               SPAN_ARGUMENTS(dag->function->global->name), phase_names[phase]);
  if (compilation->code)
    machine_print(compilation->code, log);
  else
    (options->print_as_dot ? dag_draw : dag_print)(dag, log);
}

static void run_phase(struct worker *worker, struct compilation *compilation, unsigned index, enum phase phase,
                      const struct dwarf_module *dwarf) {
  struct dag *dag = &compilation->dag;
  worker->global = dag->function->global;
  worker->phase = phase_names[phase];
  worker->listing = &dag->function->fragment->log;
  if (is_watching(worker->recorder) && phase == PHASE_LEGALIZE) record_illegal_types(worker->recorder, dag);
  run_pass(compilation, phase, dwarf);
  if (phase != PHASE_DECODE && phase != PHASE_EMIT) {
    if (unlikely(*dag->function->options->print_after)) list(compilation, phase);
    if (dag->function->options->verify && !compilation->code) dag_verify(dag, worker->phase);
  }
  if (is_watching(worker->recorder)) record_phase_end(worker->recorder, index, phase, dag, compilation->code);
  if (phase == PHASE_LOWER) drop_body(dag);
  if (phase != PHASE_DECODE) arena_collect(dag->arena);
}

static void watch(const struct worker *worker, struct dag *dag) {
  static const struct dag_rules watched_rules = {combine_fold, watch_expansion};
  dag->rules = &watched_rules;
  dag->rule_log = dag->function->options->explain ? (struct rule_log *)&explaining_log : &worker->recorder->log;
  if (dag->function->options->explain)
    buffer_print(&dag->function->fragment->log, "; rules in %.*s\n", SPAN_ARGUMENTS(dag->function->global->name));
  if (worker->recorder) dag->function->fragment->counter = &worker->recorder->counter;
}

static void start(struct compilation *compilation, struct worker *worker, const struct module_target *module_target,
                  const struct ir_module *module, const struct ir_global *global, struct fragment *fragment) {
  static const struct dag_rules rules = {combine_fold, legalize_expand};
  const struct ir_attribute_set *attributes = global->attributes->function;
  worker->global = global;
  worker->phase = phase_names[PHASE_DECODE];
  const struct target *target = find_target(&worker->targets, module_target, attributes, &worker->arena);
  *compilation = (struct compilation){
      .target = target,
      .function = {.global = global,
                   .module = module,
                   .options = &module_target->options,
                   .target = &target->dag,
                   .survey = module_target->survey,
                   .arena = &worker->arena,
                   .fragment = fragment,
                   .level = ir_has(attributes, IR_ATTRIBUTE_OPTNONE) ? 0 : module_target->options.level,
                   .prefers_size =
                       ir_has(attributes, IR_ATTRIBUTE_OPTSIZE) || ir_has(attributes, IR_ATTRIBUTE_MINSIZE)},
      .dag = {.target = &target->dag, .rules = &rules, .function = &compilation->function, .arena = &worker->arena}};
  if (is_watching(worker->recorder || module_target->options.explain)) watch(worker, &compilation->dag);
}

void compile_group(struct worker *worker, const struct module_target *module_target, const struct ir_module *module,
                   const struct function_group *group) {
  struct compilation *compilations = arena_raw(&worker->arena, struct compilation, group->count);
  if (is_watching(worker->recorder)) record_group_start(worker->recorder, group->count, &worker->arena);
  trim_targets(&worker->targets);
  for (unsigned i = 0; i < group->count; i++) {
    start(&compilations[i], worker, module_target, module, group->functions[i], group->fragments[i]);
    run_phase(worker, &compilations[i], i, PHASE_DECODE, module_target->dwarf);
    run_phase(worker, &compilations[i], i, PHASE_LOWER, module_target->dwarf);
  }
  for (enum phase phase = PHASE_LOWER + 1; phase < PHASE_COUNT; phase++)
    for (unsigned i = 0; i < group->count; i++)
      if (has_phase(&compilations[i], phase)) run_phase(worker, &compilations[i], i, phase, module_target->dwarf);
  worker->listing = NULL;
  if (is_watching(worker->recorder)) record_group_end(worker->recorder);
}
