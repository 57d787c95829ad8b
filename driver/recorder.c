#include "driver/recorder.h"

#include <time.h>

#include "ir/debug_info.h"
#include "ir/function.h"
#include "legalize/legalize.h"

static uint64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t wall_clock(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t cpu_clock(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

/* Returns how long the thread has waited since the clocks were last read together. */
static uint64_t synchronize(struct stopwatch *stopwatch, uint64_t now) {
  uint64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  uint64_t passed = now - stopwatch->wall, worked = cpu - stopwatch->cpu;
  *stopwatch = (struct stopwatch){now, now, cpu};
  return passed - min_u64(passed, worked);
}

struct lap {
  uint64_t duration, time;
};

static struct lap take_lap(struct stopwatch *stopwatch) {
  enum { SHORTEST_WAIT = 50000 }; /* a scheduler's slices are longer */
  uint64_t now = wall_clock(), duration = now - stopwatch->lap_start;
  stopwatch->lap_start = now;
  uint64_t waited = duration < SHORTEST_WAIT ? 0 : synchronize(stopwatch, now);
  return (struct lap){duration, duration - min_u64(duration, waited)};
}

/* Rules lie side by side in memory, so their addresses rarely collide. In a full table, the last slot tried serves. */
static inline struct rule_slot *slot_of(struct rule_log *log, const struct rule *rule) {
  struct rule_slot *slots = ((struct recorder *)log)->rules;
  size_t home = (uintptr_t)rule / 16, at = home;
  while (unlikely(slots[at % RULE_SLOTS].rule != rule) && at - home < RULE_SLOTS) {
    if (!slots[at % RULE_SLOTS].rule)
      slots[at % RULE_SLOTS].rule = rule;
    else
      at++;
  }
  return &slots[at % RULE_SLOTS];
}

static void print_operation(struct buffer *out, const struct dag *dag, const struct node *node) {
  buffer_print(out, "%s:", dag->ops[node->op].name);
  dag_print_type(dag, node->type, out);
}

/* `node` may be NULL. */
static __attribute__((noinline)) uint32_t add_event(struct recorder *recorder, uint64_t key, const char *event,
                                                    const struct dag *dag, const struct node *node) {
  struct buffer name = {.arena = &recorder->arena};
  if (node) print_operation(&name, dag, node);
  uint32_t index = profile_count(&recorder->profile,
                                 (struct count_record){span_of(event), node ? buffer_span(&name) : SPAN(""), 0, 0});
  return *number_map_at(&recorder->arena, &recorder->events, key) = index;
}

static inline uint64_t *event_count(struct recorder *recorder, uint64_t key, const char *event, const struct dag *dag,
                                    const struct node *node) {
  uint32_t index = number_map_get(&recorder->events, key);
  if (unlikely(index == MAP_ABSENT)) index = add_event(recorder, key, event, dag, node);
  return &recorder->profile.counts.items[index].count;
}

static void count_operation(struct recorder *recorder, const char *event, const struct dag *dag,
                            const struct node *node) {
  dag_type element = element_type(dag, node->type);
  uint64_t type = (uint64_t)type_lanes(dag, node->type) << 32 |
                  (element < FIXED_TYPE_COUNT ? element : lane_bits(dag, element) << 8);
  uint64_t key = mix_bits((uintptr_t)event << 32 ^ (uintptr_t)dag->ops[node->op].name) ^ type;
  ++*event_count(recorder, key, event, dag, node);
}

void record_event(struct recorder *recorder, const char *event, uint64_t count) {
  *event_count(recorder, (uintptr_t)event, event, NULL, NULL) += count;
}

static void count_for_fragment(struct event_counter *counter, const char *event, uint64_t count) {
  record_event((struct recorder *)((char *)counter - offsetof(struct recorder, counter)), event, count);
}

/* No branch can learn which nodes are illegal, so they are gathered first. */
void record_illegal_types(struct recorder *recorder, const struct dag *dag) {
  enum { RUN = 256 };
  const bool *is_legal = dag->target->legality->is_legal;
  for (node_id id = 1; id < dag->node_count;) {
    node_id illegal[RUN];
    size_t count = 0;
    for (node_id end = min_u32(id + RUN, dag->node_count); id < end; id++) {
      const struct node *node = node_at(dag, id);
      illegal[count] = id;
      count += !((likely(node->type < FIXED_TYPE_COUNT) && is_legal[node->type]) | op_is(dag, node->op, OP_LEAF));
    }
    for (size_t i = 0; i < count; i++) {
      const struct node *node = node_at(dag, illegal[i]);
      bool is_split = is_vector(dag, node->type) || lane_bits(dag, node->type) > lane_bits(dag, dag->target->word_type);
      count_operation(recorder, is_split ? "split" : "promoted", dag, node);
    }
  }
}

static void count_declining(struct rule_log *log, const struct rule *rule) { slot_of(log, rule)->declined++; }

static void count_firing(struct rule_log *log, const struct rule *rule, struct dag *dag, const struct node *node,
                         node_id result) {
  (void)result;
  if (likely(rule))
    slot_of(log, rule)->fired++;
  else
    count_operation((struct recorder *)log, "expanded", dag, node);
}

void recorder_init(struct recorder *recorder, const struct allocator *allocator, unsigned worker, uint64_t origin) {
  memset(recorder, 0, sizeof *recorder);
  recorder->log = (struct rule_log){count_declining, count_firing};
  recorder->counter.count = count_for_fragment;
  recorder->origin = origin;
  recorder->task.worker = worker;
  recorder->profile.arena = &recorder->arena;
  arena_init(&recorder->arena, allocator, NULL);
}

void record_task_start(struct recorder *recorder, enum task_kind kind, uint64_t module, uint32_t batch,
                       bool was_stolen) {
  synchronize(&recorder->stopwatch, wall_clock());
  recorder->task = (struct task_record){kind,
                                        recorder->task.worker,
                                        module,
                                        batch,
                                        recorder->stopwatch.wall - recorder->origin,
                                        .was_stolen = was_stolen};
}

/* A task's time is the sum of its laps, so it covers those of its functions. */
static struct lap end_lap(struct recorder *recorder) {
  struct lap lap = take_lap(&recorder->stopwatch);
  recorder->task.duration += lap.duration;
  recorder->task.time += lap.time;
  return lap;
}

void record_task_end(struct recorder *recorder) {
  end_lap(recorder);
  array_push(&recorder->arena, &recorder->profile.tasks, recorder->task);
  record_event(recorder, "steals", recorder->task.was_stolen);
}

static void describe_input(struct recorder *recorder, struct function_record *function, const struct dag *dag) {
  const struct ir_body *body = dag->function->body;
  function->name = arena_copy_span(&recorder->arena, body->function->name);
  function->instructions_in = body->instruction_count - body->argument_count;
  if (!body->module->has_debug_info) return;
  struct ir_di subprogram, file;
  ir_metadata_di(&body->metadata, ir_attachment(body->attachments, SPAN("dbg")), &subprogram, dag->arena);
  ir_metadata_di(&body->metadata, subprogram.file, &file, dag->arena);
  function->source_line = subprogram.line;
  function->source_file =
      arena_copy_span(&recorder->arena, ir_metadata_node(&body->metadata, file.name, dag->arena).string);
}

static void describe_output(struct function_record *function, const struct machine_code *code) {
  for (uint32_t i = 0; i < code->order.count; i++) {
    const struct machine_block *block = &code->blocks.items[code->order.items[i]];
    function->instructions_out += block->end - block->first;
  }
  array_for_each (piece, &code->function->fragment->pieces)
    if ((*piece)->section.flags & SHF_EXECINSTR) function->code_bytes += (*piece)->bytes.length;
}

static void drop_failed_group(struct recorder *recorder) {
  if (recorder->is_in_group) recorder->profile.functions.count = recorder->group_first;
}

void record_group_start(struct recorder *recorder, unsigned count, struct arena *arena) {
  drop_failed_group(recorder);
  recorder->group_first = recorder->profile.functions.count;
  recorder->is_in_group = true;
  for (unsigned i = 0; i < count; i++) {
    if (i == recorder->turns.count) array_push(&recorder->arena, &recorder->turns, (struct turns){0});
    recorder->turns.items[i].kept_bytes = recorder->turns.items[i].passes.count = 0;
    array_push(&recorder->arena, &recorder->profile.functions,
               (struct function_record){.worker = recorder->task.worker, .module = recorder->task.module});
  }
  recorder->arena_at_start = arena_used(arena);
  end_lap(recorder);
  recorder->group_start = recorder->stopwatch.lap_start;
}

#define NAMED_AS_PHASE (MAP_ABSENT - 1)

static uint32_t index_of(struct recorder *recorder, const struct pass *pass) {
  uint32_t index = number_map_get(&recorder->passes, (uintptr_t)pass);
  if (likely(index != MAP_ABSENT)) return index;
  index = strcmp(pass->name, phase_names[pass->phase]) != 0
              ? profile_pass(&recorder->profile, (struct pass_record){span_of(pass->name), pass->phase})
              : NAMED_AS_PHASE;
  return *number_map_at(&recorder->arena, &recorder->passes, (uintptr_t)pass) = index;
}

void record_pass_end(struct recorder *recorder, unsigned index, const struct pass *pass, const struct dag *dag,
                     const struct machine_code *code) {
  struct function_record *function = &recorder->profile.functions.items[recorder->group_first + index];
  struct turns *turns = &recorder->turns.items[index];
  uint32_t named = index_of(recorder, pass);
  if (pass->phase == PHASE_DECODE) describe_input(recorder, function, dag);
  if (pass->phase == PHASE_EMIT && named == NAMED_AS_PHASE) describe_output(function, code);
  uint64_t used = arena_used(dag->arena);
  int64_t kept = turns->kept_bytes += (int64_t)(used - recorder->arena_at_start);
  function->arena_bytes =
      max_u64(function->arena_bytes, (kept > 0 ? (uint64_t)kept : 0) + arena_used(dag->arena->scratch));
  recorder->arena_at_start = used;
  struct lap lap = end_lap(recorder);
  function->phases[pass->phase] += lap.time;
  function->duration += lap.duration;
  if (named != NAMED_AS_PHASE) array_push(&recorder->arena, &turns->passes, (struct pass_time){named, lap.time});
}

/* The profile shows them one after another, each for as long as its turns took together. */
void record_group_end(struct recorder *recorder) {
  struct profile *profile = &recorder->profile;
  uint64_t start = recorder->group_start - recorder->origin;
  for (uint32_t i = recorder->group_first; i < profile->functions.count; i++) {
    struct function_record *function = &profile->functions.items[i];
    const struct turns *turns = &recorder->turns.items[i - recorder->group_first];
    function->start = start;
    start += function->duration;
    function->first_pass = profile->pass_times.count;
    function->pass_count = turns->passes.count;
    array_for_each (spent, &turns->passes) array_push(&recorder->arena, &profile->pass_times, *spent);
  }
  recorder->is_in_group = false;
}

void record_kernel(struct recorder *recorder, struct span name, const struct kernel_figures *figures) {
  array_push(&recorder->arena, &recorder->profile.kernels,
             (struct kernel_record){arena_copy_span(&recorder->arena, name), recorder->task.module, *figures});
}

void recorder_finish(struct recorder *recorder) {
  drop_failed_group(recorder);
  record_event(recorder, "spills", 0);
  record_event(recorder, "reloads", 0);
  for (const struct rule_slot *slot = recorder->rules; slot < recorder->rules + RULE_SLOTS; slot++) {
    if (!slot->rule) continue;
    struct buffer place = {.arena = &recorder->arena};
    buffer_print(&place, "%s:%u", slot->rule->file, slot->rule->line);
    array_push(&recorder->arena, &recorder->profile.counts,
               (struct count_record){buffer_span(&place), span_of(slot->rule->text), slot->declined + slot->fired,
                                     slot->fired});
  }
}

static void ignore_declining(struct rule_log *log, const struct rule *rule) { (void)log, (void)rule; }

static void explain_firing(struct rule_log *log, const struct rule *rule, struct dag *dag, const struct node *node,
                           node_id result) {
  (void)log;
  struct buffer *out = &dag->function->fragment->log;
  print_operation(out, dag, node);
  if (result) buffer_print(out, " -> %%%u", result);
  if (rule)
    buffer_print(out, "  %s:%u: %s\n", rule->file, rule->line, rule->text);
  else
    buffer_text(out, "  expanded\n");
}

const struct rule_log explaining_log = {ignore_declining, explain_firing};
