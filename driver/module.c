/* A module's phases, in order: load, index and plan on one worker; compile on all; commit in order; finish. */
#include "driver/function.h"
#include "driver/job.h"
#include "ir/read.h"
#include "isel/target.h"
#include "object/globals.h"
#include "object/packed.h"

enum {
  WINDOW_PER_WORKER = 64,  /* batches */
  COMMIT_BURST = 96 << 10, /* in costs */
  RELEASE_STEP = 2 << 20,  /* bytes of input */
  SMALLEST_RELEASED = 16 << 20,
};

static void load_input(struct job *job) {
  const struct dagmill_job *request = job->request;
  if (request->input) {
    job->bytes = (struct span){request->input, request->input_size};
    return;
  }
  if (!request->input_path) fail(&job->failure, FAILURE_INPUT, "the job has no input");
  input_open(&job->input, &job->arena, request->input_path);
  job->bytes = job->input.bytes;
}

/* `flags` are the packed settings, before the module has added to them. */
static struct digest key_of(struct job *job, struct span flags, bool counts_shard) {
  struct digest input = digest_of(job->bytes);
  struct digest build = build_identity();
  struct buffer key = {.arena = &job->arena};
  buffer_append(&key, (struct digest[]){input, build}, 2 * sizeof input);
  pack_span(&key, flags);
  pack_number(&key, job->request->shard_count);
  pack_number(&key, counts_shard ? job->request->shard_index : 0);
  return digest_of(buffer_span(&key));
}

/* An entry holds one file. */
static bool uses_cache(const struct job *job) {
  return job->run->settings.cache_folder && !*job->target.options.split_dwarf_output &&
         job->target.options.file_type != FILE_NULL;
}

static bool copy_from_cache(struct job *job) {
  struct span contents;
  if (!cache_find(&job->arena, job->run->settings.cache_folder, job->cache_key, &job->cached, &job->kernels,
                  &contents) &&
      !find_with_included_files(job, &contents))
    return false;
  output_append(&job->output, contents.data, contents.length);
  return job->is_from_cache = true;
}

static void check_layout(struct job *job) {
  if (!job->module->data_layout.length) return;
  struct ir_layout expected, given;
  const char *wanted = job->target.family->data_layout(&job->target.options, &job->arena);
  ir_layout_parse(&expected, span_of(wanted), &job->failure);
  ir_layout_parse(&given, job->module->data_layout, &job->failure);
  bool agrees = given.big_endian == expected.big_endian;
  for (const struct ir_layout_rule *rule = expected.rules; rule < expected.rules + expected.rule_count; rule++) {
    const struct ir_layout_rule *stated = ir_layout_pointer(&given, rule->key);
    if (rule->letter == 'p' && stated->key == rule->key) agrees &= stated->pointer_bits == rule->pointer_bits;
  }
  if (!agrees)
    fail(&job->failure, FAILURE_INPUT,
         "the datalayout '%.*s' has another byte order or pointer size than the target '%s'; make the IR for this "
         "target, or name its ABI with -target-abi",
         SPAN_ARGUMENTS(job->module->data_layout), job->target.options.triple);
}

static struct span base_name(struct span path) {
  struct span name = path;
  while (path.length) name = span_split(&path, '/');
  return name;
}

/* Three tables that need only the module. */
struct table_loop {
  struct parallel_for loop;
  struct job *job;
};

static void make_table(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena) {
  (void)out;
  struct job *job = ((const struct table_loop *)loop)->job;
  const struct object_format *format = &job->target.format;
  if (item == 0)
    job->context = (struct object_context){format, module_symbols(arena, job->module, format),
                                           job->module->global_count, &job->included};
  else if (item == 1)
    job->plan = plan_module(arena, job->module, job->target.dwarf);
  else if (job->target.dwarf)
    dwarf_pair_variables((struct dwarf_module *)job->target.dwarf, arena);
}

static void index_module(struct job *job, struct worker *worker) {
  struct arena *arena = &job->arena;
  struct module_target *target = &job->target;
  struct ir_module *module = job->module = ir_open(arena, job->bytes);
  resolve_triple(&target->options, module, arena);
  choose_family(target, arena);
  check_print_after(target->family, target->options.print_after, arena);
  struct span layout =
      ir_layout_complete(module->data_layout, span_of(target->family->data_layout(&target->options, arena)), arena);
  struct job_executor executor = executor_of(job, worker);
  ir_freeze(module, layout, arena, &executor.base);
  struct span supplement = target->family->supplement ? target->family->supplement(module, arena) : (struct span){0};
  if (supplement.length) ir_supplement(module, supplement, layout, arena);
  resolve_options(&target->options, module, arena);
  const struct option_table *own = target->family->options;
  if (own->read_module) own->read_module((void *)target->options.target, module);
  check_layout(job);
  seal_options(target, arena);
  job->source_name = base_name(module->source_filename);

  const char *only = target->options.only_function;
  uint64_t identity =
      *target->options.split_dwarf_file ? digest_of(job->bytes).low ^ digest_of(target->packed_options).low : 0;
  if (!*only) target->dwarf = dwarf_prepare(arena, module, &target->options, identity, &executor.base);
  /* The workers are awake by now, if there was this much to index. */
  struct table_loop tables = {{3, 4ULL * module->global_count, make_table, .keeps_memory = true}, job};
  executor.base.run(&executor.base, &tables.loop);
  const struct ir_global *function = *only ? ir_find_global(module, span_of(only)) : NULL;
  if (*only && !(function && function->kind == IR_FUNCTION && ir_is_emitted(function)))
    fail(&job->failure, FAILURE_INPUT, "the module defines no function '%s'", only);
}

static void produce(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct job *job = (struct job *)pipeline;
  produce_batch(job, worker_of(scheduled), &job->plan.batches.items[item]);
}

static bool releases_input(const struct job *job) {
  return job->bytes.length > (job->run->pool->memory_limit ? RELEASE_STEP : SMALLEST_RELEASED);
}

/* The pages of a large input are given back as its functions are committed. */
static void release_input(struct job *job, const struct batch *batch) {
  if (!releases_input(job)) return;
  uint64_t done = batch->kind == BATCH_FUNCTIONS ? job->module->globals[batch->first].body_offset : 0;
  if (!job->released) job->released = done;
  if (done < job->released + RELEASE_STEP) return;
  input_release(&job->input, (struct span){job->bytes.data + job->released, done - job->released});
  job->released = done;
}

static void commit_batch(struct job *job, struct worker *worker) {
  struct batch *batch = job->committing;
  if (job->request->shard_count)
    add_to_shard(job, batch);
  else if (!commit_parcel(job, worker, (struct span){(const char *)batch->packed, batch->packed_size},
                          (struct span){(const char *)batch->payload, batch->payload_size}))
    release_payload(job, batch);
  release_batch(job, batch);
  release_input(job, batch);
  job_count_functions(job, batch->functions);
}

static bool commit(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct job *job = (struct job *)pipeline;
  return job_commit(job, worker_of(scheduled), &job->plan.batches.items[item], commit_batch);
}

static void store_in_cache(struct job *job) {
  /* A cache that cannot be written costs only time. */
  if (setjmp(job->failure.jump)) return;
  struct digest key = job->included.files.count ? store_included_files(job) : job->cache_key;
  uint64_t size = cache_store(job->run->settings.cache_folder, key, job->kernels, &job->output, &job->cache_entry);
  fetch_add(&job->run->cache_added, (int64_t)size);
}

static void finish_contents(struct job *job, struct worker *worker) {
  if (job->request->shard_count)
    finish_shard(job);
  else
    finish_object(job, worker);
}

static void finish(struct pipeline *pipeline, struct pool_worker *scheduled) {
  struct job *job = (struct job *)pipeline;
  struct worker *worker = worker_of(scheduled);
  if (job->error.status || !job_try(job, worker, TASK_FINISH, finish_contents)) {
    job_end(job);
    return;
  }
  if (uses_cache(job) && !job->has_spoken) store_in_cache(job);
  publish_and_end(job, worker);
}

static void plan_work(struct job *job) {
  static const struct pipeline_steps steps = {produce, commit, finish};
  const struct dagmill_job *request = job->request;
  if (request->shard_count) plan_keep_shard(&job->plan, &job->arena, request->shard_index, request->shard_count);
  uint32_t count = job->plan.batches.count;
  uint64_t *costs = arena_raw(&job->arena, uint64_t, count);
  for (uint32_t i = 0; i < count; i++) costs[i] = job->plan.batches.items[i].cost;
  unsigned width = width_for(job->plan.cost, job->width);
  pipeline_init(&job->pipeline, &job->arena, &steps, count, costs, width, (uint64_t)WINDOW_PER_WORKER * width);
  if (!job->run->pool->memory_limit) job->pipeline.burst = COMMIT_BURST;
}

static void prepare(struct job *job, struct worker *worker) {
  const struct dagmill_job *request = job->request;
  if (request->shard_count && request->shard_index >= request->shard_count)
    fail(&job->failure, FAILURE_INPUT, "there is no shard %u of %u; they count from 0", request->shard_index,
         request->shard_count);
  parse_flags(&job->target.settings, request->flags, &job->arena);
  struct buffer flags = {.arena = &job->arena};
  if (uses_cache(job) || request->shard_count) pack_settings(&flags, &job->target.settings);
  included_files_init(&job->included, &job->run->pool->shared, job->target.options.include_folders);
  load_input(job);
  open_output(job);
  if (uses_cache(job)) {
    job->cache_key = key_of(job, buffer_span(&flags), true);
    if (copy_from_cache(job)) return;
  }
  index_module(job, worker);
  survey_module(job, worker);
  /* Skipping the bodies has mapped nearly all their pages. */
  if (releases_input(job)) input_release(&job->input, job->bytes);
  plan_work(job);
  if (request->shard_count)
    begin_shard(job, key_of(job, buffer_span(&flags), false));
  else
    begin_object(job);
}

void compile_module(struct job *job, struct pool_worker *scheduled) {
  if (!job_try(job, worker_of(scheduled), TASK_INDEX, prepare))
    job_end(job);
  else if (job->is_from_cache)
    publish_and_end(job, worker_of(scheduled));
  else
    pipeline_start(&job->pipeline, scheduled);
}
