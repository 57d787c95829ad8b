/* damage PHASE FILE FLAG...: compiles a module, but spoils its function `victim` just before the check that follows
 * that phase. The linker sends the calls of the checks through here. */
#include <stdio.h>
#include <string.h>

#include "dag/dag.h"
#include "dagmill.h"
#include "ir/module.h"
#include "machine/regalloc/check.h"
#include "machine/schedule/check.h"

static const char *spoiled_phase;

static bool is_due(const struct function *function, const char *phase) {
  return strcmp(phase, spoiled_phase) == 0 && span_is(function->global->name, "victim");
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(dag_verify) __real_dag_verify, __wrap_dag_verify;
__typeof__(check_allocation) __real_check_allocation, __wrap_check_allocation;
__typeof__(check_schedule) __real_check_schedule, __wrap_check_schedule;

void __wrap_dag_verify(struct dag *dag, const char *phase) {
  for (node_id id = 1; is_due(dag->function, phase) && id < dag->node_count; id++)
    if (node_op(dag, id) == OP_SUB) dag->nodes[id].in[1] = 0;
  __real_dag_verify(dag, phase);
}

/* Exchanges the two registers that an instruction reads. */
static void exchange_uses(const struct machine_code *code, const struct instruction *instruction) {
  struct operand *uses = &code->operands.items[instruction->first_operand + instruction->def_count];
  if (instruction->operand_count - instruction->def_count != 2) return;
  uint16_t first = uses[0].reg;
  uses[0].reg = uses[1].reg;
  uses[1].reg = first;
}

void __wrap_check_allocation(const struct machine_code *before, const struct machine_code *after, uint32_t banks) {
  for (uint32_t i = 0; is_due(after->function, "allocate") && i < after->instructions.count; i++)
    exchange_uses(after, &after->instructions.items[i]);
  __real_check_allocation(before, after, banks);
}

/* Exchanges the first two stores. */
void __wrap_check_schedule(const struct machine_code *code, const struct pipeline *pipeline,
                           const struct instruction *old, const uint16_t *order, uint32_t count, bool ends_block) {
  uint16_t *spoiled = arena_copy(code->arena->scratch, order, count * sizeof *order), *earlier = NULL;
  for (uint16_t *at = spoiled; is_due(code->function, "schedule") && at < spoiled + count; at++) {
    if (!(opcode_info(code->target, old[*at].opcode)->properties & OPCODE_STORES)) continue;
    if (earlier) {
      *at = *earlier;
      *earlier = order[at - spoiled];
      break;
    }
    earlier = at;
  }
  __real_check_schedule(code, pipeline, old, spoiled, count, ends_block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void print_diagnostic(void *context, const struct dagmill_diagnostic *diagnostic) {
  (void)fputs(diagnostic->text, context);
}

int main(int argc, char **argv) {
  struct dagmill_pool *pool = argc > 2 ? dagmill_pool_create(NULL) : NULL;
  if (!pool) return 2;
  spoiled_phase = argv[1];
  struct dagmill_job job = {.input_path = argv[2], .flags = (const char *const *)argv + 3};
  struct dagmill_run run = {.diagnostic = print_diagnostic, .context = stderr};
  enum dagmill_status status = dagmill_compile(pool, &job, 1, &run);
  dagmill_release_output(pool, &job);
  dagmill_pool_destroy(pool);
  return status == DAGMILL_OK ? 0 : status == DAGMILL_INTERNAL_ERROR ? 1 : 2;
}
