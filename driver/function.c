/* A function's passes, in order. */
#include "driver/function.h"

#include "combine/combine.h"
#include "combine/loops/loops.h"
#include "dag/lower/lower.h"
#include "driver/draw.h"
#include "ir/read.h"
#include "isel/machine/allocate.h"
#include "isel/machine/debug/describe.h"
#include "isel/machine/layout.h"
#include "isel/target.h"
#include "legalize/legalize.h"

static void begin(struct worker *worker, enum phase phase) {
  worker->phase = phase_names[phase];
  if (is_watching(worker->recorder)) record_phase(worker->recorder, phase, &worker->arena);
  arena_collect(&worker->arena);
}

/* Starts a listing if the user asked to see this phase. */
static bool lists(const struct worker *worker, const struct dag *dag) {
  const char *wanted = dag->options->print_after;
  if (likely(!*wanted) || (strcmp(wanted, worker->phase) != 0 && strcmp(wanted, "all") != 0)) return false;
  buffer_print(&dag->fragment->log, "%s %.*s after %s\n", dag->options->print_as_dot ? "//" : ";",
               SPAN_ARGUMENTS(dag->function->name), worker->phase);
  return true;
}

static void end_graph_phase(struct worker *worker, struct dag *dag) {
  if (lists(worker, dag)) (dag->options->print_as_dot ? dag_draw : dag_print)(dag, &dag->fragment->log);
  if (dag->options->verify) dag_verify(dag, worker->phase);
}

static void end_machine_phase(struct worker *worker, const struct machine_code *code) {
  if (!code->dag->options->print_as_dot && lists(worker, code->dag)) machine_print(code, &code->dag->fragment->log);
}

/* The passes differ in what they return, so these are macros. */
#define GRAPH_PHASE(phase, call) (begin(worker, phase), (void)(call), end_graph_phase(worker, dag))
#define MACHINE_PHASE(phase, call) (begin(worker, phase), (void)(call), end_machine_phase(worker, code))

static void retire_code(const struct machine_code *code) {
  arena_retire(code->arena, code->instructions.items);
  arena_retire(code->arena, code->operands.items);
  arena_retire(code->arena, code->blocks.items);
}

static void run_passes(struct worker *worker, const struct target *target, struct dag *dag,
                       const struct dwarf_module *dwarf) {
  GRAPH_PHASE(PHASE_LOWER, dag_lower(dag, dag->body));
  ir_retire_instructions(dag->body, dag->arena);
  if (dag->level) {
    GRAPH_PHASE(PHASE_COMBINE, combine(dag));
    GRAPH_PHASE(PHASE_LOOPS, reduce_loops(dag));
  }
  if (is_watching(worker->recorder)) record_illegal_types(worker->recorder, dag);
  GRAPH_PHASE(PHASE_LEGALIZE, legalize(dag, combine));
  if (target->before_selection) GRAPH_PHASE(PHASE_PREPARE, target->before_selection(dag));

  struct machine_code *code;
  MACHINE_PHASE(PHASE_SELECT, code = select_function(dag, &target->select, &target->machine));
  if (target->after_selection) MACHINE_PHASE(PHASE_REFINE, target->after_selection(code));
  struct description *description = dwarf ? prepare_description(code, dwarf) : NULL;
  dag_retire_graph(dag);
  MACHINE_PHASE(PHASE_ALLOCATE, allocate_registers(code));
  MACHINE_PHASE(PHASE_LAYOUT, lay_out_blocks(code));
  begin(worker, PHASE_EMIT);
  target->emit(code);
  if (description) describe_code(description);
  if (is_watching(worker->recorder)) record_function_end(worker->recorder, dag->body, code);
  retire_code(code);
  arena_collect(dag->arena);
}

static void watch(const struct worker *worker, struct dag *dag) {
  static const struct dag_rules watched_rules = {combine_fold, watch_expansion};
  dag->rules = &watched_rules;
  dag->rule_log = dag->options->explain ? (struct rule_log *)&explaining_log : &worker->recorder->log;
  if (dag->options->explain)
    buffer_print(&dag->fragment->log, "; rules in %.*s\n", SPAN_ARGUMENTS(dag->function->name));
  if (worker->recorder) dag->fragment->counter = &worker->recorder->counter;
}

void compile_function(struct worker *worker, const struct module_target *module_target, const struct ir_module *module,
                      const struct ir_global *function, struct fragment *fragment) {
  static const struct dag_rules rules = {combine_fold, legalize_expand};
  const struct ir_attribute_set *attributes = function->attributes->function;
  begin(worker, PHASE_DECODE);
  const struct target *target = find_target(&worker->targets, module_target, attributes, &worker->arena);
  const struct ir_body *body = ir_decode(module, function, &worker->arena);
  struct dag dag = {
      .target = &target->dag,
      .rules = &rules,
      .options = &module_target->options,
      .module = module,
      .function = function,
      .body = body,
      .arena = &worker->arena,
      .fragment = fragment,
      .survey = module_target->survey,
      .level = ir_has(attributes, IR_ATTRIBUTE_OPTNONE) ? 0 : module_target->options.level,
      .prefers_size = ir_has(attributes, IR_ATTRIBUTE_OPTSIZE) || ir_has(attributes, IR_ATTRIBUTE_MINSIZE),
  };
  if (is_watching(worker->recorder || dag.options->explain)) watch(worker, &dag);
  run_passes(worker, target, &dag, module_target->dwarf);
}
