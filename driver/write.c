/* From packed fragments to the job's output, for a compilation and a merge alike. */
#include "driver/function.h"
#include "driver/job.h"
#include "isel/target.h"
#include "object/packed.h"

enum { SMALL_ROOM = 256 << 10, COST_PER_CODE_BYTE = 4, LITTLE_CODE = 128 << 10, MUCH_CODE = 4 << 20 };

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

/* A middling object waits in memory, as a ring would cost the commit more than it saves. The code of a small one
 * streams into the output's block, and a large one keeps next to nothing. */
static void choose_waiting_places(struct job *job) {
  uint64_t code = job->plan.cost / COST_PER_CODE_BYTE;
  bool is_frugal = code > MUCH_CODE || job->run->pool->memory_limit;
  job->object.streams_text = is_frugal || code < LITTLE_CODE;
  if (!is_frugal) return;
  job->object.room = SMALL_ROOM;
  output_expect(&job->output, code);
}

void begin_object(struct job *job) {
  const char *header = job->target.format.assembly_header;
  if (job->target.options.file_type == FILE_ASSEMBLY && header) output_append(&job->output, header, strlen(header));
  if (job->target.options.file_type != FILE_OBJECT) return;
  output_open_scratch(&job->scratch, &job->arena, &job->run->pool->guard);
  object_init(&job->object, &job->arena, &job->context, &job->output, &job->scratch);
  choose_waiting_places(job);
  job->object.is_partial = *job->target.options.only_function;
  job->object.compression = job->target.options.debug_compression;
  if (*job->target.options.split_dwarf_output) open_split_output(job);
}

bool joins_fragments(const struct job *job) {
  return job->target.options.file_type == FILE_OBJECT && (!job->request->shard_count || job->shards.count);
}

static bool has_texts(const struct fragment *fragment) {
  return fragment->summary.length || fragment->log.length || fragment->warnings.length;
}

/* Joined fragments are packed as the number of those with texts, those without their contents, and the directory. */
void add_to_parcel(const struct job *job, struct parcel *parcel, struct fragment *const *fragments, uint32_t count) {
  for (uint32_t i = 0; job->target.options.verify && i < count; i++)
    ensure(fragments[i]->arena->failure, is_valid_fragment(fragments[i]));
  if (!joins_fragments(job)) {
    for (uint32_t i = 0; i < count; i++) pack_fragment(&parcel->packed, fragments[i]);
    return;
  }
  uint32_t with_texts = 0;
  for (uint32_t i = 0; i < count; i++) with_texts += has_texts(fragments[i]);
  pack_number(&parcel->packed, with_texts);
  for (uint32_t i = 0; with_texts && i < count; i++) {
    const struct fragment *whole = fragments[i];
    if (has_texts(whole))
      pack_fragment(&parcel->packed,
                    &(struct fragment){.summary = whole->summary, .log = whole->log, .warnings = whole->warnings});
  }
  join_fragments(
      fragments, count,
      (struct join_target){&parcel->packed, &parcel->payload, job->object.global_uses, job->object.streams_text});
}

static void commit_texts(struct job *job, struct unpacker *unpacker) {
  struct fragment fragment;
  unpack_fragment(unpacker, &job->context, &fragment);
  job_report_texts(job, &fragment);
  if (job->target.options.file_type == FILE_ASSEMBLY)
    output_append(&job->output, fragment.preamble.data, fragment.preamble.length);
  if (fragment.summary.length)
    array_push(&job->arena, &job->summaries, arena_copy_span(&job->arena, buffer_span(&fragment.summary)));
}

static struct unpacker unpacker_of(struct span packed, struct worker *worker) {
  return (struct unpacker){(uint8_t *)packed.data, (uint8_t *)packed.data + packed.length, &worker->arena};
}

static void commit_packed(struct job *job, struct worker *worker, struct span packed, struct stored payload) {
  if (!packed.length) return;
  for (struct unpacker unpacker = unpacker_of(packed, worker); unpacker.next < unpacker.end;) {
    for (uint64_t texts = joins_fragments(job) ? unpack_number(&unpacker) : 1; texts; texts--)
      commit_texts(job, &unpacker);
    if (!joins_fragments(job)) continue;
    struct directory directory = unpack_directory(&unpacker);
    object_commit(&job->object, &directory, payload, &worker->arena);
  }
}

bool commit_parcel(struct job *job, struct worker *worker, struct span packed, struct span payload) {
  struct stored stored = payload.length ? object_store(&job->object, payload) : (struct stored){0};
  commit_packed(job, worker, packed, stored);
  return stored.data;
}

static void commit_group(struct job *job, struct worker *worker, struct fragment *const *fragments, uint32_t count) {
  struct parcel parcel = {{.arena = &worker->arena}, {.arena = &worker->arena}};
  add_to_parcel(job, &parcel, fragments, count);
  struct span payload = buffer_span(&parcel.payload);
  if (payload.length <= job->object.room) payload = arena_copy_span(&job->arena, payload);
  commit_parcel(job, worker, buffer_span(&parcel.packed), payload);
}

/* In the groups of a local run, which decide the order of the symbols. */
void commit_stored(struct job *job, struct worker *worker, struct span packed) {
  if (!packed.length) return;
  struct fragment *group[LARGEST_GROUP];
  uint32_t count = 0;
  packed = arena_copy_span(&worker->arena, packed);
  for (struct unpacker unpacker = unpacker_of(packed, worker); unpacker.next < unpacker.end;) {
    struct fragment *fragment = group[count++] = arena_raw(&worker->arena, struct fragment, 1);
    unpack_fragment(&unpacker, &job->context, fragment);
    check_unpacked(&unpacker, fragment);
    if (count < LARGEST_GROUP && unpacker.next < unpacker.end) continue;
    commit_group(job, worker, group, count);
    count = 0;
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
  commit_group(job, worker, &(struct fragment *){&last}, 1);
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
