/* From packed fragments to the job's output, for a compilation and a merge alike. */
#include "driver/job.h"
#include "isel/target.h"
#include "object/packed.h"

static void refuse_overwriting(struct job *job, const struct input *input) {
  const struct stat *in = &input->status, *out = &job->output.status;
  if (job->output.exists && S_ISREG(out->st_mode) && in->st_dev == out->st_dev && in->st_ino == out->st_ino)
    fail(&job->failure, FAILURE_INPUT, "the output '%s' would overwrite the input", job->output.path);
}

static bool writes_nothing(const struct job *job) {
  return job->target.options.file_type == FILE_NULL && !job->request->shard_count;
}

void open_output(struct job *job) {
  output_open(&job->output, &job->arena, &job->run->pool->guard,
              writes_nothing(job) ? NULL : job->request->output_path);
  refuse_overwriting(job, &job->input);
  array_for_each (shard, &job->shards) refuse_overwriting(job, shard);
  if (job->run->settings.create_folders && job->output.kind == OUTPUT_FILE && !job->output.exists)
    make_parent_folders(&job->arena, job->output.path);
}

void begin_object(struct job *job) {
  const char *header = job->target.format.assembly_header;
  if (job->target.options.file_type == FILE_ASSEMBLY && header) output_append(&job->output, header, strlen(header));
  if (job->target.options.file_type != FILE_OBJECT) return;
  output_open_scratch(&job->scratch, &job->arena, &job->run->pool->guard);
  object_init(&job->object, &job->arena, &job->context, &job->output, &job->scratch);
  job->object.is_partial = *job->target.options.only_function;
}

static void commit_fragment(struct job *job, struct fragment *fragment) {
  job_report_texts(job, fragment);
  if (job->target.options.file_type == FILE_OBJECT) object_commit(&job->object, fragment);
  if (job->target.options.file_type == FILE_ASSEMBLY)
    output_append(&job->output, fragment->preamble.data, fragment->preamble.length);
}

void commit_fragments(struct job *job, struct worker *worker, uint8_t *packed, size_t size) {
  if (!size) return;
  for (struct unpacker unpacker = {packed, packed + size, &worker->arena}; unpacker.next < unpacker.end;) {
    struct fragment fragment;
    unpack_fragment(&unpacker, &job->context, &fragment);
    if (job->shards.count)
      check_unpacked(&unpacker, &fragment);
    else if (job->target.options.verify)
      ensure(worker->arena.failure, is_valid_fragment(&fragment));
    commit_fragment(job, &fragment);
    if (fragment.summary.length)
      array_push(&job->arena, &job->summaries, arena_copy_span(&job->arena, buffer_span(&fragment.summary)));
  }
}

void finish_object(struct job *job, struct worker *worker) {
  const struct options *options = &job->target.options;
  struct fragment last;
  fragment_init(&last, &worker->arena, &job->context, UINT32_MAX);
  job->target.family->finish(options, job->summaries.items, job->summaries.count, &last);
  if (object_table_entries(&job->object) > job->target.format.table_capacity)
    fragment_warn(&last, NULL, "%s", job->target.format.table_advice);
  job->kernels = arena_copy_span(&job->arena, buffer_span(&last.summary));
  convert_fragment(options, &last);
  commit_fragment(job, &last);
  struct job_executor executor = executor_of(job, worker);
  if (options->file_type == FILE_OBJECT) object_finish(&job->object, job->source_name, &executor.base);
}

void publish_output(struct job *job) {
  struct dagmill_job *request = job->request;
  if (run_is_cancelled(job->run) && !job->output.is_published) fail(&job->failure, FAILURE_SYSTEM, "cancelled");
  output_publish(&job->output);
  request->output_size = output_size(&job->output);
  if (request->output_path || writes_nothing(job)) return;
  /* A terminator follows, so that assembly text is a string. */
  const struct dagmill_allocator *hooks = &job->run->pool->hooks;
  char *copy = hooks->allocate(hooks->context, request->output_size + 1, -1);
  if (!copy) fail(&job->failure, FAILURE_MEMORY, "out of memory");
  output_read(&job->output, 0, copy, request->output_size);
  copy[request->output_size] = 0;
  request->output = copy;
}
