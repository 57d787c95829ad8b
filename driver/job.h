/* One call of the library, and one module's way through it. */
#pragma once

#include "driver/engine.h"
#include "driver/flags.h"
#include "driver/plan.h"
#include "io/cache.h"
#include "io/included.h"
#include "object/object.h"
#include "sched/pipeline.h"

struct run {
  struct task task; /* starts the next job */
  struct pool_request request;
  struct turn turn; /* of the next job */
  struct dagmill_pool *pool;
  struct dagmill_run settings;
  struct dagmill_job *jobs;
  size_t job_count, next_job;
  const char *const *shard_paths; /* of a merge */
  size_t shard_count;
  uint64_t unfinished; /* jobs, and one for the task */
  uint64_t has_failure, is_cancelled, cache_added;
  bool has_memory; /* for its profile */

  struct recorder **recorders; /* by worker, or NULL without a profile */
  uint64_t started, cpu_at_start;

  pthread_mutex_t lock; /* guards callbacks, the progress, and each job's error */
  struct dagmill_progress progress;
};

/* What stopped a job. */
struct job_error {
  enum dagmill_status status;
  uint32_t batch; /* of several errors, the earliest is kept */
  const struct ir_global *global;
  const char *phase;
  struct failure failure;
};

struct job {
  struct pipeline pipeline;
  struct run *run;
  struct dagmill_job *request;
  const char *file; /* for messages */
  struct job_error error;
  bool has_spoken; /* gave a warning or a listing */
  bool is_from_cache;
  unsigned width; /* the most workers that it may use */

  /* For a second try, after memory ran out. */
  struct task restart;
  struct turn turn;
  uint64_t texts_met, texts_given; /* warnings and listings: in this try, and to the caller */
  uint64_t functions_counted;      /* in the progress */

  /* For the steps that run one at a time. */
  struct failure failure;
  struct arena arena;
  struct arena *kept; /* by worker: what its items of parallel for loops keep; or NULL */

  struct input input, cached;
  struct included_files included;
  struct span bytes;
  uint64_t released; /* the input's pages before this offset were given back */
  struct digest cache_key;
  ARRAY(struct input) shards;
  struct ir_module *module;
  struct span source_name;
  struct module_target target;
  struct object_context context;
  struct plan plan;
  struct batch *committing;
  uint32_t loop_items; /* so far */

  struct output output, split_output, scratch, cache_entry;
  struct object object;
  ARRAY(struct span) summaries;
  struct span kernels; /* the last fragment's summary: for each, a packed name and its `struct kernel_figures` */
};

/* run.c */

bool run_is_cancelled(const struct run *run);
void job_count_functions(struct job *job, uint64_t count);

enum { ALREADY_RECORDED = 2 }; /* for longjmp, from a step whose error is the job's by now */

/* Runs a step that may fail through the job's arena or the worker's. A failure becomes the job's error. */
bool job_try(struct job *job, struct worker *worker, enum task_kind kind,
             void (*step)(struct job *job, struct worker *worker));

/* Runs a step on a batch whose turn has come, unless it has failed. The step finds it in `committing`. */
bool job_commit(struct job *job, struct worker *worker, struct batch *batch,
                void (*step)(struct job *job, struct worker *worker));

/* Reports the job's error if it has one, and frees it; or else starts it again, if it may fit alone. */
void job_end(struct job *job);

/* profile.c: the first two return false if memory is short. */

bool begin_profile(struct run *run);
bool end_profile(struct run *run);
void begin_task(struct job *job, struct worker *worker, enum task_kind kind, uint32_t batch);
void end_task(struct worker *worker);

/* parallel_for.c */

/* For the step that `worker` is running. Its loops may empty the worker's arena. */
struct job_executor {
  struct executor base;
  struct job *job;
  struct worker *worker;
};

struct job_executor executor_of(struct job *job, struct worker *worker);
void produce_item(struct job *job, struct worker *worker, const struct batch *batch, struct buffer *out);
void release_kept_arenas(struct job *job);

/* included.c */

/* After a miss with the module's own key. */
bool find_with_included_files(struct job *job, struct span *contents);

/* Returns the key for the output. */
struct digest store_included_files(struct job *job);
void report_included_files(struct job *job);

/* survey.c */

void survey_module(struct job *job, struct worker *worker);

/* messages.c */

void job_record_error(struct job *job, const struct failure *failure, uint32_t batch, const struct worker *worker);
void job_report_error(struct job *job);
void job_report_texts(struct job *job, const struct fragment *fragment);
void run_report_no_memory(struct run *run, const struct dagmill_job *request);

/* What a function had listed when it failed. It allocates nothing. */
void job_report_unfinished_listing(struct job *job, struct buffer *listing);

/* module.c: compiles the job's module, and ends the job, perhaps later and on another worker. */
void compile_module(struct job *job, struct pool_worker *scheduled);

/* batch.c */

/* Gives the batch its packed fragments, or records an error. */
void produce_batch(struct job *job, struct worker *worker, struct batch *batch);
void release_batch(struct job *job, struct batch *batch);
void release_payload(struct job *job, struct batch *batch);

/* Leaves in a finished fragment only what the kind of output needs. */
void convert_fragment(const struct options *options, struct fragment *fragment);

/* write.c */

void open_output(struct job *job);
void begin_object(struct job *job);

/* Fragments on their way to the output, as two strings of bytes. */
struct parcel {
  struct buffer packed, payload;
};

/* Whether the job's fragments are joined, as an object's are unless they go to a shard. */
bool joins_fragments(const struct job *job);

/* Any worker may, with up to a group of them. */
void add_to_parcel(const struct job *job, struct parcel *parcel, struct fragment *const *fragments, uint32_t count);

/* Returns whether the payload must now stay where it is. */
bool commit_parcel(struct job *job, struct worker *worker, struct span packed, struct span payload);

/* Commits the fragments of a shard's batch. */
void commit_stored(struct job *job, struct worker *worker, struct span packed);
void finish_object(struct job *job, struct worker *worker);
void publish_output(struct job *job);

/* kernels.c */
void job_report_kernels(struct job *job, struct worker *worker);

/* publish.c: publishes the output and ends the job, perhaps when the worker has done others. */
void publish_and_end(struct job *job, struct worker *worker);

/* shard.c */

/* `key` is the same for all shards that belong together. */
void begin_shard(struct job *job, struct digest key);
void add_to_shard(struct job *job, const struct batch *batch);
void finish_shard(struct job *job);
void merge_shards(struct job *job, struct worker *worker);
