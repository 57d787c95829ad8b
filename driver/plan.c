#include "driver/plan.h"

#include "base/sort.h"

enum {
  BATCH_COST = 20 << 10,      /* one or two milliseconds */
  COST_PER_WORKER = 16 << 10, /* less work than this does not pay for waking a thread */
  COST_PER_GLOBAL = 16,
  TEXT_BYTES_PER_COST = 6,
  DATA_BYTES_PER_COST = 16,
  SMALLEST_GIANT = 512 << 10,
  MOST_GIANTS = 64,
};

static uint64_t cost_of(const struct ir_module *module, const struct ir_global *global) {
  if (!ir_is_emitted(global)) return 0;
  if (global->kind == IR_FUNCTION)
    return COST_PER_GLOBAL + global->body_size / (module->is_text ? TEXT_BYTES_PER_COST : 1);
  if (global->kind != IR_VARIABLE || global->initializer->kind == IR_CONSTANT_ZERO) return COST_PER_GLOBAL;
  return COST_PER_GLOBAL + min_u64(global->type->size / DATA_BYTES_PER_COST, SMALLEST_GIANT - 1 - COST_PER_GLOBAL);
}

static bool is_giant(const struct plan *plan, const struct batch *batch) {
  return batch->cost >= max_u64(SMALLEST_GIANT, plan->cost / MOST_GIANTS);
}

/* A giant starts first but is committed last, so that nothing has to wait for it. */
static void move_giants_last(struct plan *plan, struct arena *arena) {
  ARRAY(struct batch) giants = {0};
  uint32_t count = 0;
  array_for_each (batch, &plan->batches) {
    if (batch->kind == BATCH_FUNCTIONS && is_giant(plan, batch))
      array_push(arena, &giants, *batch);
    else
      plan->batches.items[count++] = *batch;
  }
  array_for_each (giant, &giants) plan->batches.items[count++] = *giant;
}

static void plan_debug_info(struct plan *plan, struct arena *arena, const struct ir_module *module,
                            const struct dwarf_module *dwarf) {
  for (ir_metadata next = 1; next <= module->metadata.shared_count;) {
    struct batch batch = {.kind = BATCH_DEBUG, .first = next};
    batch.end = next = dwarf_take_nodes(dwarf, next, BATCH_COST, &batch.cost);
    array_push(arena, &plan->batches, batch);
    plan->cost += batch.cost;
  }
}

struct plan plan_module(struct arena *arena, const struct ir_module *module, const struct dwarf_module *dwarf) {
  struct plan plan = {0};
  array_push(arena, &plan.batches, (struct batch){.kind = BATCH_PROLOGUE, .cost = module->assembly.length});
  for (uint32_t i = 0; i < module->global_count; i++) {
    enum batch_kind kind = module->globals[i].kind == IR_FUNCTION ? BATCH_FUNCTIONS : BATCH_DATA;
    uint64_t cost = cost_of(module, &module->globals[i]);
    const struct batch *last = &array_last(&plan.batches);
    if (last->kind != kind || (cost && last->cost + cost > BATCH_COST))
      array_push(arena, &plan.batches, (struct batch){.kind = kind, .first = i});
    array_last(&plan.batches).end = i + 1;
    array_last(&plan.batches).cost += cost;
    plan.cost += cost;
  }
  if (dwarf) plan_debug_info(&plan, arena, module, dwarf);
  move_giants_last(&plan, arena);
  if (dwarf) array_push(arena, &plan.batches, (struct batch){.kind = BATCH_DEBUG_END});
  plan.whole_count = plan.batches.count;
  for (uint32_t i = 0; i < plan.whole_count; i++) plan.batches.items[i].number = i;
  return plan;
}

unsigned width_for(uint64_t cost, unsigned workers) { return (unsigned)min_u64(workers, 1 + cost / COST_PER_WORKER); }

/* Deals the batches, largest first, each to the shard that has least. */
void plan_keep_shard(struct plan *plan, struct arena *arena, unsigned index, unsigned count) {
  uint32_t total = plan->batches.count, used = min_u32(count, total);
  struct keyed *by_cost = arena_raw(arena, struct keyed, total);
  for (uint32_t i = 0; i < total; i++) by_cost[i] = (struct keyed){~plan->batches.items[i].cost, i};
  sort_keyed(arena, by_cost, total);
  uint64_t *loads = arena_new(arena, uint64_t, used);
  bool *is_ours = arena_new(arena, bool, total);
  for (uint32_t i = 0; i < total; i++) {
    uint32_t lightest = 0;
    for (uint32_t shard = 1; shard < used; shard++)
      if (loads[shard] < loads[lightest]) lightest = shard;
    loads[lightest] += ~by_cost[i].key;
    is_ours[by_cost[i].value] = lightest == index;
  }
  plan->cost = index < used ? loads[index] : 0;
  plan->batches.count = 0;
  for (uint32_t i = 0; i < total; i++)
    if (is_ours[i]) plan->batches.items[plan->batches.count++] = plan->batches.items[i];
}
