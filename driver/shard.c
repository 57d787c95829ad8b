/* A shard is a checksummed file of packed records: a header; in shard 0, what a merge needs in place of the module;
 * then the number and the fragments of each of its batches; and last the names and digests of any files that its
 * assembly read. A merge commits the batches as a local run would have.
 *
 * Any later build must merge a stored set, so a change to what is packed needs a new tag and a reader for the old.
 * Version 1 differs in how it holds the options, and versions 1 and 2 list no files. */
#include "driver/job.h"
#include "object/packed.h"

static const char *const tags[] = {"dagmill-shard 1", "dagmill-shard 2", "dagmill-shard 3"};

#define INCLUDED_FILE UINT64_MAX /* in place of a batch's number */

struct shard_header {
  struct digest key;
  uint64_t index, count, batch_count;
};

static void describe_module(const struct job *job, struct buffer *packed) {
  pack_settings(packed, &job->target.settings);
  pack_span(packed, job->source_name);
  pack_number(packed, job->context.symbol_count);
  for (uint32_t i = 0; i < job->context.symbol_count; i++) {
    const struct module_symbol *symbol = &job->context.symbols[i];
    pack_span(packed, symbol->name);
    pack_number(packed, symbol->attributes.binding | symbol->attributes.type << 8 | symbol->attributes.other << 16);
  }
}

void begin_shard(struct job *job, struct digest key) {
  struct shard_header header = {key, job->request->shard_index, job->request->shard_count, job->plan.whole_count};
  struct buffer packed = {.arena = &job->arena};
  pack_span(&packed, (struct span){(const char *)&header, sizeof header});
  if (!header.index) describe_module(job, &packed);
  checksummed_begin(&job->output, tags[COUNT_OF(tags) - 1]);
  output_append(&job->output, packed.data, packed.length);
}

void add_to_shard(struct job *job, const struct batch *batch) {
  uint64_t head[] = {batch->number, batch->packed_size};
  output_append(&job->output, head, sizeof head);
  output_append(&job->output, batch->packed, batch->packed_size);
}

void finish_shard(struct job *job) {
  struct buffer packed = {.arena = &job->arena};
  sort_included_files(&job->included);
  array_for_each (file, &job->included.files) {
    struct digest contents = digest_of(file->input.bytes);
    pack_number(&packed, INCLUDED_FILE);
    pack_span(&packed, span_of(file->name));
    buffer_append(&packed, &contents, sizeof contents);
  }
  if (packed.length) output_append(&job->output, packed.data, packed.length);
  checksummed_end(&job->output);
}

struct shard {
  const char *path;
  struct shard_header header;
  struct unpacker rest;
  unsigned version;
};

static void require(struct job *job, bool condition) {
  if (!condition) fail(&job->failure, FAILURE_INPUT, "this shard is damaged or cut short; make it again");
}

static struct shard open_shard(struct job *job, const char *path) {
  job->file = path;
  array_push(&job->arena, &job->shards, (struct input){0});
  input_open(&array_last(&job->shards), &job->arena, path);
  struct span contents = array_last(&job->shards).bytes;
  enum checksummed_state state = CHECKSUMMED_OTHER_FORMAT;
  unsigned version = 0;
  while (state == CHECKSUMMED_OTHER_FORMAT && version < COUNT_OF(tags))
    state = checksummed_open(&contents, tags[version++]);
  if (state == CHECKSUMMED_OTHER_FORMAT)
    fail(&job->failure, FAILURE_INPUT, "not a shard of this version of dagmill; make shards with --shard");
  require(job, state != CHECKSUMMED_DAMAGED);
  uint8_t *start = (uint8_t *)contents.data;
  struct shard shard = {.path = path, .rest = {start, start + contents.length, &job->arena}, .version = version};
  struct span header = unpack_span(&shard.rest);
  require(job, header.length == sizeof shard.header);
  memcpy(&shard.header, header.data, sizeof shard.header);
  require(job, shard.header.index < shard.header.count);
  return shard;
}

/* The key that most shards have, if one has a majority, so that the blame falls on the odd one. */
static const struct shard *typical_shard(const struct shard *shards, size_t count) {
  const struct shard *leader = shards;
  for (size_t i = 0, lead = 0; i < count; i++) {
    if (!lead) leader = &shards[i];
    lead += digest_equal(shards[i].header.key, leader->header.key) ? 1 : -1;
  }
  return leader;
}

/* Returns shard 0. */
static struct shard *check_set(struct job *job, struct shard *shards, size_t count) {
  const struct shard *typical = typical_shard(shards, count);
  struct number_map by_index = {0};
  for (uint32_t i = 0; i < count; i++) {
    const struct shard_header *header = &shards[i].header;
    job->file = shards[i].path;
    if (!digest_equal(header->key, typical->header.key))
      fail(&job->failure, FAILURE_INPUT,
           "this shard and '%s' differ in their module, flags, number of shards or build of dagmill", typical->path);
    uint32_t *first = number_map_at(&job->arena, &by_index, header->index);
    if (*first != MAP_ABSENT)
      fail(&job->failure, FAILURE_INPUT, "shard %llu is given twice, also as '%s'", (unsigned long long)header->index,
           shards[*first].path);
    *first = i;
  }
  job->file = typical->path;
  for (uint64_t index = 0; index < typical->header.count; index++)
    if (number_map_get(&by_index, index) == MAP_ABSENT)
      fail(&job->failure, FAILURE_INPUT, "shard %llu/%llu of this set is missing", (unsigned long long)index,
           (unsigned long long)typical->header.count);
  return &shards[number_map_get(&by_index, 0)];
}

/* Version 1 holds a string for each of some options, then a byte for each of the others. */
static void unpack_first_settings(struct unpacker *rest, struct settings *settings) {
  static const char *const strings[] = {"mtriple",         "mcpu",       "mattr",       "module-cpu",
                                        "module-features", "target-abi", "print-after", "only"};
  static const struct {
    const char *name, *words; /* without words, the byte is the value */
  } bytes[] = {{"O", NULL},
               {"filetype", "obj|asm|null"},
               {"frame-pointer", "|none|non-leaf|all"},
               {"float-abi", "default|soft|hard"},
               {"fp-contract", "on|off|fast"},
               {"amdhsa-code-object-version", NULL},
               {"pic", NULL},
               {"pie", NULL},
               {"function-sections", NULL},
               {"data-sections", NULL},
               {"mno-check-zero-division", NULL},
               {"mno-ldc1-sdc1", NULL},
               {"verify", NULL},
               {"dot", NULL},
               {"explain", NULL}};
  struct arena *arena = rest->arena;
  clear_settings(settings, arena);
  for (size_t i = 0; i < COUNT_OF(strings); i++) {
    struct span text = unpack_span(rest);
    struct buffer value = {.arena = arena};
    buffer_print(&value, "%.*s", SPAN_ARGUMENTS(text));
    set_option(settings, span_of(strings[i]), (const char *)value.data, false, arena);
  }
  const uint8_t *stored = unpack_raw(rest, COUNT_OF(bytes));
  for (size_t i = 0; i < COUNT_OF(bytes); i++) {
    if (!stored[i]) continue;
    struct buffer value = {.arena = arena};
    if (bytes[i].words) {
      struct span word = option_word(bytes[i].words, stored[i]);
      buffer_print(&value, "%.*s", SPAN_ARGUMENTS(word));
    } else {
      buffer_print(&value, "%u", stored[i]);
    }
    set_option(settings, span_of(bytes[i].name), (const char *)value.data, false, arena);
  }
}

static void recall_module(struct job *job, struct shard *first) {
  struct unpacker *rest = &first->rest;
  job->file = first->path;
  (first->version == 1 ? unpack_first_settings : unpack_settings)(rest, &job->target.settings);
  choose_family(&job->target, &job->arena);
  seal_options(&job->target, &job->arena);
  job->source_name = unpack_span(rest);
  uint64_t count = unpack_number(rest);
  require(job, count <= (size_t)(rest->end - rest->next) / sizeof count);
  struct module_symbol *symbols = arena_new(&job->arena, struct module_symbol, count);
  for (uint64_t i = 0; i < count; i++) {
    symbols[i].name = unpack_span(rest);
    uint64_t bits = unpack_number(rest);
    symbols[i].attributes =
        (struct symbol_attributes){(uint8_t)bits, bits >> 8 & STT_HIPROC, (uint8_t)(bits >> 16), false};
    require(job, symbols[i].attributes.binding <= BINDING_WEAK);
  }
  job->context = (struct object_context){&job->target.format, symbols, (uint32_t)count, NULL};
}

struct file_version {
  struct digest contents;
  const struct shard *shard;
};

/* The first version of each included file that a shard has listed. */
struct file_versions {
  struct name_map by_name;
  ARRAY(struct file_version) seen;
};

static void check_included_file(struct job *job, struct file_versions *files, struct shard *shard) {
  struct span name = unpack_span(&shard->rest);
  struct file_version own = {.shard = shard};
  memcpy(&own.contents, unpack_raw(&shard->rest, sizeof own.contents), sizeof own.contents);
  uint32_t *index = name_map_at(&job->arena, &files->by_name, name);
  if (*index == MAP_ABSENT) {
    *index = files->seen.count;
    array_push(&job->arena, &files->seen, own);
  }
  const struct file_version *first = &files->seen.items[*index];
  if (!digest_equal(own.contents, first->contents))
    fail(&job->failure, FAILURE_INPUT, "this shard and '%s' were made from different versions of the file '%.*s'",
         first->shard->path, SPAN_ARGUMENTS(name));
}

static struct span *gather_batches(struct job *job, struct shard *shards, size_t count, uint64_t batch_count) {
  uint64_t room = 0, found = 0;
  for (size_t i = 0; i < count; i++) room += (size_t)(shards[i].rest.end - shards[i].rest.next);
  require(job, batch_count <= room / sizeof(uint64_t));
  struct span *batches = arena_new(&job->arena, struct span, batch_count);
  struct file_versions files = {0};
  for (struct shard *shard = shards; shard < shards + count; shard++) {
    job->file = shard->path;
    while (shard->rest.next < shard->rest.end) {
      uint64_t number = unpack_number(&shard->rest);
      if (number == INCLUDED_FILE) {
        check_included_file(job, &files, shard);
        continue;
      }
      found++;
      require(job, number < batch_count && !batches[number].data);
      batches[number] = unpack_span(&shard->rest);
    }
  }
  require(job, found == batch_count);
  return batches;
}

void merge_shards(struct job *job, struct worker *worker) {
  size_t count = job->run->shard_count;
  job->file = "merge";
  if (!count) fail(&job->failure, FAILURE_INPUT, "no shards are given");
  struct shard *shards = arena_raw(&job->arena, struct shard, count);
  for (size_t i = 0; i < count; i++) shards[i] = open_shard(job, job->run->shard_paths[i]);
  struct shard *first = check_set(job, shards, count);
  recall_module(job, first);
  const struct span *batches = gather_batches(job, shards, count, first->header.batch_count);

  job->file = first->path;
  open_output(job);
  begin_object(job);
  for (const struct span *batch = batches; batch < batches + first->header.batch_count; batch++) {
    commit_stored(job, worker, *batch);
    worker_end_fragment(worker);
  }
  finish_object(job, worker);
  publish_output(job);
  job_report_kernels(job, worker);
}
