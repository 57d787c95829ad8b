/* From packed fragments to the job's output, for a compilation and a merge alike. */
#include "driver/job.h"
#include "isel/target.h"
#include "object/packed.h"

static void refuse_overwriting(struct job *job, const struct output *output, const struct input *input) {
  const struct stat *in = &input->status, *out = &output->status;
  if (output->exists && S_ISREG(out->st_mode) && in->st_dev == out->st_dev && in->st_ino == out->st_ino)
    fail(&job->failure, FAILURE_INPUT, "the output '%s' would overwrite the input", output->path);
}

static bool writes_nothing(const struct job *job) {
  return job->target.options.file_type == FILE_NULL && !job->request->shard_count;
}

static void open_path(struct job *job, struct output *output, const char *path) {
  output_open(output, &job->arena, &job->run->pool->guard, path);
  refuse_overwriting(job, output, &job->input);
  array_for_each (shard, &job->shards) refuse_overwriting(job, output, shard);
  if (job->run->settings.create_folders && output->kind == OUTPUT_FILE && !output->exists)
    make_parent_folders(&job->arena, output->path);
}

void open_output(struct job *job) {
  open_path(job, &job->output, writes_nothing(job) ? NULL : job->request->output_path);
}

/* The command gives all its modules the same flags, so looking at the job before is enough to catch that. */
static bool shares_split_output(const struct job *job, const char *path) {
  if (job->request == job->run->jobs || job->shards.count) return false;
  for (const char *const *flag = job->request[-1].flags; flag && *flag; flag++) {
    struct span rest = span_of(*flag + strspn(*flag, "-"));
    if (span_take(&rest, "split-dwarf-output=") && span_is(rest, path)) return true;
  }
  return false;
}

static void open_split_output(struct job *job) {
  const char *path = job->target.options.split_dwarf_output, *object = job->request->output_path;
  if (!*job->target.options.split_dwarf_file)
    fail(&job->failure, FAILURE_INPUT, "-split-dwarf-output needs -split-dwarf-file");
  if (shares_split_output(job, path) || (object && strcmp(object, path) == 0))
    fail(&job->failure, FAILURE_INPUT, "'%s' would be written twice; each module needs its own -split-dwarf-output",
         path);
  open_path(job, &job->split_output, path);
  job->object.split = &job->split_output;
}

void begin_object(struct job *job) {
  const char *header = job->target.format.assembly_header;
  if (job->target.options.file_type == FILE_ASSEMBLY && header) output_append(&job->output, header, strlen(header));
  if (job->target.options.file_type != FILE_OBJECT) return;
  output_open_scratch(&job->scratch, &job->arena, &job->run->pool->guard);
  object_init(&job->object, &job->arena, &job->context, &job->output, &job->scratch);
  job->object.is_partial = *job->target.options.only_function;
  job->object.compression = job->target.options.debug_compression;
  if (*job->target.options.split_dwarf_output) open_split_output(job);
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
  if (job->object.split) output_publish(job->object.split);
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
