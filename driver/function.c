/* A function's passes, in order. */
#include "driver/function.h"

#include "combine/combine.h"
#include "combine/loops/loops.h"
#include "dag/lower/lower.h"
#include "ir/read.h"
#include "isel/target.h"
#include "legalize/legalize.h"
#include "machine/debug/describe.h"
#include "machine/frame.h"

struct compilation {
  struct dag dag; /* first, so that selection can find the rest */
  struct function function;
  const struct target_family *family;
  const struct dwarf_module *dwarf;
  const struct target *target;
  struct machine_code *code;        /* from selection on */
  struct dwarf_function *described; /* with debug information, like the next */
  struct description *description;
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
    ir_end_instructions((struct ir_body *)dag->function->body, dag->arena);
  else
    dag->function->body = NULL;
}

static void lower(struct dag *dag) { dag_lower(dag, dag->function->body); }
static void combine_graph(struct dag *dag) { combine(dag); }
static void legalize_graph(struct dag *dag) { legalize(dag, combine); }

static void select_code(struct dag *dag) {
  struct compilation *compilation = (struct compilation *)dag;
  compilation->code = select_function(dag, &compilation->target->select, &compilation->target->machine);
  if (compilation->dwarf)
    compilation->description = prepare_description(compilation->code, dag, compilation->described);
}

static void describe(struct dag *dag) { describe_code(((struct compilation *)dag)->description); }

static void finish_code(const struct compilation *compilation) {
  const struct machine_code *code = compilation->code;
  report_frame_size(&compilation->function);
  struct code_memory all = code_memory(code);
  retire_code_memory(code->arena, &all, &(struct code_memory){0});
}

static void run_on_code(struct machine_code *code, const struct pass *pass) {
  if (pass->phase != PHASE_ALLOCATE && likely(!code->arena->large)) { /* the others replace little */
    pass->on_code(code);
    return;
  }
  struct code_memory before = code_memory(code);
  pass->on_code(code);
  struct code_memory after = code_memory(code);
  retire_code_memory(code->arena, &before, &after);
}

static const struct pass decode_pass = {"decode", PHASE_DECODE, .on_graph = decode};
static const struct pass lower_pass = {"lower", PHASE_LOWER, .on_graph = lower};

static const struct pass shared_passes[] = {
    {"combine", PHASE_COMBINE, .is_optional = true, .on_graph = combine_graph},
    {"loops", PHASE_LOOPS, .is_optional = true, .on_graph = reduce_loops},
    {"legalize", PHASE_LEGALIZE, .on_graph = legalize_graph},
};

static const struct pass select_pass = {"select", PHASE_SELECT, .on_graph = select_code};
static const struct pass describe_pass = {"describe", PHASE_EMIT, .on_graph = describe};

/* The passes after lowering, in order; NULL past the last. */
static const struct pass *pass_at(const struct target_family *family, unsigned index) {
  if (index < COUNT_OF(shared_passes)) return &shared_passes[index];
  index -= COUNT_OF(shared_passes);
  if (index < family->graph_passes.count) return &family->graph_passes.items[index];
  index -= family->graph_passes.count;
  if (index-- == 0) return &select_pass;
  return index < family->code_passes.count ? &family->code_passes.items[index] : NULL;
}

static bool applies(const struct compilation *compilation, const struct pass *pass) {
  return !pass->is_optional || compilation->function.level;
}

/* Whether no later pass of its phase will run. */
static bool ends_phase(const struct compilation *compilation, const struct pass *pass) {
  const struct pass *last = pass, *other;
  for (unsigned i = 0; (other = pass_at(compilation->family, i)); i++)
    if (other->phase == pass->phase && applies(compilation, other)) last = other;
  return last == pass;
}

void check_print_after(const struct target_family *family, const char *name, struct arena *arena) {
  if (!*name || strcmp(name, "all") == 0 || strcmp(name, lower_pass.name) == 0) return;
  for (enum phase phase = PHASE_LOWER; phase < PHASE_EMIT; phase++)
    if (strcmp(name, phase_names[phase]) == 0) return;
  struct buffer names = {.arena = arena};
  const struct pass *pass;
  for (unsigned i = 0; (pass = pass_at(family, i))->phase != PHASE_EMIT; i++) {
    if (strcmp(name, pass->name) == 0) return;
    buffer_print(&names, "%s|", pass->name);
  }
  fail(arena->failure, FAILURE_INPUT, "-print-after takes lower|%sall for this target, not '%s'", names.data, name);
}

/* For --print-after, which names a pass, a phase or all. */
static void list(const struct compilation *compilation, const struct pass *pass) {
  const struct function *function = &compilation->function;
  const struct options *options = function->options;
  const char *name = strcmp(options->print_after, "all") == 0 ? pass->name : options->print_after;
  bool is_phase_end = strcmp(name, phase_names[pass->phase]) == 0 && ends_phase(compilation, pass);
  if (strcmp(name, pass->name) != 0 && !is_phase_end) return;
  if (compilation->code && options->print_as_dot) return;
  struct buffer *log = &function->fragment->log;
  buffer_print(log, "%s %.*s after %s\n", options->print_as_dot ? "//" : ";", SPAN_ARGUMENTS(function->global->name),
               name);
  if (compilation->code)
    machine_print(compilation->code, log);
  else
    (options->print_as_dot ? dag_draw : dag_print)(&compilation->dag, log);
}

static void run_pass(struct worker *worker, struct compilation *compilation, unsigned index, const struct pass *pass) {
  struct dag *dag = &compilation->dag;
  const struct function *function = &compilation->function;
  enum phase phase = pass->phase;
  worker->global = function->global;
  worker->phase = pass->name;
  worker->listing = &function->fragment->log;
  if (is_watching(worker->recorder) && phase == PHASE_LEGALIZE) record_illegal_types(worker->recorder, dag);
  if (pass->on_graph)
    pass->on_graph(dag);
  else
    run_on_code(compilation->code, pass);
  if (phase == PHASE_EMIT) {
    const struct pass_list *passes = &compilation->family->code_passes;
    if (pass == (compilation->dwarf ? &describe_pass : &passes->items[passes->count - 1])) finish_code(compilation);
  } else if (phase != PHASE_DECODE) {
    if (unlikely(*function->options->print_after)) list(compilation, pass);
    if (function->options->verify && !compilation->code) dag_verify(dag, pass->name);
  }
  if (is_watching(worker->recorder)) record_pass_end(worker->recorder, index, pass, dag, compilation->code);
  if (phase == PHASE_LOWER) drop_body(dag);
  if (pass == &select_pass) dag_end(dag);
  if (phase != PHASE_DECODE) arena_collect(dag->arena);
}

static void run_on_group(struct worker *worker, struct compilation *compilations, unsigned count,
                         const struct pass *pass) {
  for (unsigned i = 0; i < count; i++)
    if (applies(&compilations[i], pass)) run_pass(worker, &compilations[i], i, pass);
}

static void watch(const struct worker *worker, struct dag *dag) {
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
      .family = module_target->family,
      .dwarf = module_target->dwarf,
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
      .dag = {.target = &target->dag,
              .rules = &rules,
              .function = &compilation->function,
              .arena = &worker->arena,
              .tbaa_cache = &worker->tbaa_cache}};
  if (is_watching(worker->recorder || module_target->options.explain)) watch(worker, &compilation->dag);
}

void compile_group(struct worker *worker, const struct module_target *module_target, const struct ir_module *module,
                   const struct function_group *group) {
  struct compilation *compilations = arena_raw(&worker->arena, struct compilation, group->count);
  if (is_watching(worker->recorder)) record_group_start(worker->recorder, group->count, &worker->arena);
  trim_targets(&worker->targets);
  for (unsigned i = 0; i < group->count; i++) {
    start(&compilations[i], worker, module_target, module, group->functions[i], group->fragments[i]);
    if (i + 1 < group->count) ir_prefetch_body(module, group->functions[i + 1]);
    run_pass(worker, &compilations[i], i, &decode_pass);
    if (module_target->dwarf)
      compilations[i].described = dwarf_start_function(module_target->dwarf, worker->dwarf_cache, group->fragments[i],
                                                       compilations[i].function.body);
    else /* its body may be in scratch memory */
      run_pass(worker, &compilations[i], i, &lower_pass);
  }
  if (module_target->dwarf) run_on_group(worker, compilations, group->count, &lower_pass);
  const struct pass *pass;
  for (unsigned at = 0; (pass = pass_at(module_target->family, at)); at++)
    run_on_group(worker, compilations, group->count, pass);
  if (module_target->dwarf) run_on_group(worker, compilations, group->count, &describe_pass);
  worker->listing = NULL;
  if (is_watching(worker->recorder)) record_group_end(worker->recorder);
}
