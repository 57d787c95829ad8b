/* A worker's unit of work: from a run of globals to packed fragments. */
#include "base/bitset.h"
#include "driver/function.h"
#include "driver/job.h"
#include "isel/target.h"
#include "object/assembly.h"
#include "object/globals.h"
#include "object/packed.h"
#include "object/review.h"

/* Fragments are numbered after their first global; the prologue is 0, and debug information comes last. */
static void begin_fragment(struct job *job, struct worker *worker, struct fragment *fragment, uint32_t number) {
  if (run_is_cancelled(job->run)) fail(&worker->failure, FAILURE_SYSTEM, "cancelled");
  fragment_init(fragment, &worker->arena, &job->context, number);
  fragment->shared_bits = worker->shared_bits;
}

void convert_fragment(const struct options *options, struct fragment *fragment) {
  if (options->file_type == FILE_ASSEMBLY) fragment_to_assembly(fragment);
  if (options->file_type == FILE_NULL)
    fragment->pieces.count = fragment->labels.count = fragment->definitions.count = 0;
}

static void end_fragment(struct job *job, struct worker *worker, struct fragment *fragment, struct parcel *parcel) {
  convert_fragment(&job->target.options, fragment);
  worker->global = NULL;
  add_to_parcel(job, parcel, &fragment, 1);
  worker_end_fragment(worker);
}

/* What a worker has made once, it need not make again for a batch that is committed later. But the fragments of a shard
 * and of assembly must not depend on the worker. */
static void prepare_for_dwarf(const struct job *job, struct worker *worker, const struct batch *batch) {
  if (!worker->dwarf_cache) worker->dwarf_cache = dwarf_new_cache(&worker->module_arena, &worker->helpers);
  dwarf_trim_cache(worker->dwarf_cache);
  if (!worker->shared_bits)
    worker->shared_bits = bitset_new(&worker->module_arena, FRAGMENT_SHARED_BITS);
  else if (!joins_fragments(job) || batch->number < worker->next_batch)
    memset(worker->shared_bits, 0, FRAGMENT_SHARED_BITS / 8);
  worker->next_batch = batch->number + 1;
}

static void compile_prologue(struct job *job, struct worker *worker, struct parcel *parcel) {
  struct fragment fragment;
  begin_fragment(job, worker, &fragment, 0);
  worker->phase = "assemble";
  const struct target_family *family = job->target.family;
  review_module(job->module, (struct review_target){family->name, target_meanings(family), &job->target.options},
                &fragment, &worker->global);
  trim_targets(&worker->targets);
  const struct target *target =
      find_target(&worker->targets, &job->target, module_attributes(job->module), &worker->arena);
  job->target.family->assemble(target, &job->target.options, job->module->assembly, &fragment);
  emit_module_strings(&fragment, job->module);
  if (job->target.dwarf) dwarf_begin_unit(job->target.dwarf, worker->dwarf_cache, &fragment);
  end_fragment(job, worker, &fragment, parcel);
}

static void compile_data(struct job *job, struct worker *worker, const struct batch *batch, struct parcel *parcel) {
  struct fragment fragment;
  begin_fragment(job, worker, &fragment, batch->first + 1);
  worker->phase = "data";
  for (uint32_t i = batch->first; i < batch->end && !*job->target.options.only_function; i++) {
    worker->global = &job->module->globals[i];
    emit_global(&fragment, &job->target.options, job->module, worker->global);
    arena_collect(&worker->arena);
  }
  end_fragment(job, worker, &fragment, parcel);
}

static void finish_group(struct job *job, struct worker *worker, struct function_group *group, struct parcel *parcel) {
  compile_group(worker, &job->target, job->module, group);
  for (unsigned i = 0; i < group->count; i++) {
    worker->global = group->functions[i];
    convert_fragment(&job->target.options, group->fragments[i]);
  }
  worker->global = NULL;
  add_to_parcel(job, parcel, group->fragments, group->count);
  group->count = 0;
  worker_end_fragment(worker);
}

static void compile_functions(struct job *job, struct worker *worker, struct batch *batch, struct parcel *parcel) {
  const struct options *options = &job->target.options;
  struct function_group group = {0};
  struct made_entries made_entries = {0};
  batch->functions = 0;
  for (uint32_t i = batch->first; i < batch->end; i++) {
    const struct ir_global *function = &job->module->globals[i];
    if (!ir_is_emitted(function) && options->file_type != FILE_ASSEMBLY) continue;
    if (*options->only_function && !span_is(function->name, options->only_function)) continue;
    if (group.count == LARGEST_GROUP || (group.count && !ir_is_emitted(function)))
      finish_group(job, worker, &group, parcel);
    worker->global = function;
    struct fragment *fragment = arena_raw(&worker->arena, struct fragment, 1);
    begin_fragment(job, worker, fragment, i + 1);
    fragment->made_entries = &made_entries;
    if (ir_is_emitted(function)) {
      group.functions[group.count] = function;
      group.fragments[group.count++] = fragment;
      batch->functions++;
    } else {
      emit_global(fragment, options, job->module, function);
      end_fragment(job, worker, fragment, parcel);
    }
  }
  if (group.count) finish_group(job, worker, &group, parcel);
}

static void compile_debug_info(struct job *job, struct worker *worker, const struct batch *batch,
                               struct parcel *parcel) {
  struct fragment fragment;
  begin_fragment(job, worker, &fragment, job->module->global_count + 1 + batch->number);
  worker->phase = "dwarf";
  if (batch->kind == BATCH_DEBUG)
    dwarf_describe_nodes(job->target.dwarf, worker->dwarf_cache, &fragment, batch->first, batch->end);
  else
    dwarf_end_unit(job->target.dwarf, worker->dwarf_cache, &fragment);
  end_fragment(job, worker, &fragment, parcel);
}

static void hand_over(struct job *job, struct worker *worker, const struct buffer *bytes, uint8_t **copy,
                      size_t *size) {
  if (!bytes->length) return;
  const struct allocator *shared = &job->run->pool->shared;
  *copy = shared->allocate(shared->context, bytes->length);
  if (!*copy) fail(&worker->failure, FAILURE_MEMORY, "out of memory");
  *size = bytes->length;
  memcpy(*copy, bytes->data, bytes->length);
}

static void compile_batch(struct job *job, struct worker *worker, struct batch *batch) {
  struct parcel parcel = {{.arena = &worker->results}, {.arena = &worker->results}};
  worker->global = NULL;
  worker->phase = NULL;
  if (batch->kind != BATCH_PARALLEL_FOR) {
    worker_enter_module(worker, job->target.serial);
    if (job->target.dwarf) prepare_for_dwarf(job, worker, batch);
  }
  switch (batch->kind) {
  case BATCH_PROLOGUE: compile_prologue(job, worker, &parcel); break;
  case BATCH_FUNCTIONS: compile_functions(job, worker, batch, &parcel); break;
  case BATCH_PARALLEL_FOR: produce_item(job, worker, batch, &parcel.packed); break;
  case BATCH_DATA: compile_data(job, worker, batch, &parcel); break;
  case BATCH_DEBUG:
  case BATCH_DEBUG_END: compile_debug_info(job, worker, batch, &parcel); break;
  }
  page_pool_release(&worker->pages, &worker->arena.allocator);
  hand_over(job, worker, &parcel.packed, &batch->packed, &batch->packed_size);
  hand_over(job, worker, &parcel.payload, &batch->payload, &batch->payload_size);
}

static void attempt(struct job *job, struct worker *worker, struct batch *batch) {
  batch->has_failed = true;
  worker->failure.line = worker->failure.column = 0;
  if (!setjmp(worker->failure.jump)) {
    begin_task(job, worker, TASK_COMPILE, batch->number);
    compile_batch(job, worker, batch);
    end_task(worker);
    batch->has_failed = false;
  } else if (worker->listing && worker->failure.kind != FAILURE_MEMORY) {
    job_report_unfinished_listing(job, worker->listing);
  }
  if (batch->has_failed) release_batch(job, batch);
  worker_end_batch(worker);
}

/* What runs out of memory beside other batches gets a second try alone. */
static void attempt_within_limit(struct job *job, struct worker *worker, struct batch *batch) {
  pthread_rwlock_t *lock = &job->run->pool->memory_lock;
  pthread_rwlock_rdlock(lock);
  attempt(job, worker, batch);
  pthread_rwlock_unlock(lock);
  if (!batch->has_failed || worker->failure.kind != FAILURE_MEMORY) return;
  pthread_rwlock_wrlock(lock);
  attempt(job, worker, batch);
  pthread_rwlock_unlock(lock);
}

void produce_batch(struct job *job, struct worker *worker, struct batch *batch) {
  if (job->run->pool->memory_limit)
    attempt_within_limit(job, worker, batch);
  else
    attempt(job, worker, batch);
  if (batch->has_failed) job_record_error(job, &worker->failure, batch->number + 1, worker);
}

void release_batch(struct job *job, struct batch *batch) {
  const struct allocator *shared = &job->run->pool->shared;
  if (batch->packed) shared->release(shared->context, batch->packed, batch->packed_size);
  batch->packed = NULL;
}

void release_payload(struct job *job, struct batch *batch) {
  const struct allocator *shared = &job->run->pool->shared;
  if (batch->payload) shared->release(shared->context, batch->payload, batch->payload_size);
  batch->payload = NULL;
}
