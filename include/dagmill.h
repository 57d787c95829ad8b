/* dagmill compiles LLVM IR to ELF objects.
 *
 *   struct dagmill_pool *pool = dagmill_pool_create(NULL);
 *   const char *flags[] = {"-O2", "-relocation-model=pic", NULL};
 *   struct dagmill_job job = {.input_path = "codec.bc", .output_path = "codec.o", .flags = flags};
 *   enum dagmill_status status = dagmill_compile(pool, &job, 1, NULL);
 *   dagmill_pool_destroy(pool);
 *
 * Zero is the default of every field. The library installs no signal handler, prints nothing and never exits. Pools
 * share nothing but constant tables, one of which is filled on first use. Any number of threads may use one pool at
 * once. */
#ifndef DAGMILL_H
#define DAGMILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DAGMILL_VERSION "0.1.0"
#define DAGMILL_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

enum dagmill_status {
  DAGMILL_OK,
  DAGMILL_BAD_INPUT,   /* malformed IR, or a wrong flag */
  DAGMILL_UNSUPPORTED, /* valid IR that dagmill refuses */
  DAGMILL_NO_MEMORY,
  DAGMILL_SYSTEM_ERROR,
  DAGMILL_INTERNAL_ERROR,
  DAGMILL_CANCELLED /* also of the jobs that were not started after another failed */
};

/* Pools */

/* Blocks are aligned to 16 bytes, and may be released by any thread. `worker` is the number of the one worker that
 * will use the block, and that is calling, or -1 for a block that is shared. */
struct dagmill_allocator {
  void *(*allocate)(void *context, size_t size, int worker);
  void (*release)(void *context, void *memory, size_t size);
  void *context;
};

/* An outside limit on threads, such as Make's job server. Each thread but the caller's holds a token while it runs.
 * The pool makes one call at a time, and `try_acquire` must not block. */
struct dagmill_tokens {
  bool (*try_acquire)(void *context);
  void (*release)(void *context);
  void *context;
};

struct dagmill_pool_settings {
  unsigned threads;                   /* counting the caller's; by default, the processors that this process may use */
  uint64_t max_memory;                /* in bytes; functions that do not fit side by side are compiled one at a time */
  struct dagmill_allocator allocator; /* by default, malloc */
  struct dagmill_tokens tokens;
};

enum { DAGMILL_MAX_THREADS = 1024 };

/* Returns NULL if memory is short. Threads start when there is work for them. */
DAGMILL_API struct dagmill_pool *dagmill_pool_create(const struct dagmill_pool_settings *settings);
DAGMILL_API void dagmill_pool_destroy(struct dagmill_pool *pool);
DAGMILL_API unsigned dagmill_pool_threads(const struct dagmill_pool *pool);

/* Promises that the allocator's blocks are ordinary private memory, so that pages may be moved from one to another with
 * mremap. Giant functions then compile faster. Call it before the first job. */
DAGMILL_API void dagmill_pool_allow_remapping(struct dagmill_pool *pool);

/* For a process that ends after one job: neither the job nor the pool gives its memory back, which saves time. */
DAGMILL_API void dagmill_pool_leave_memory(struct dagmill_pool *pool);

/* Cancels all of the pool's work for good. Returns true if the process could now die without leaving a temporary
 * file; if not, that will be so in a moment. Safe in a signal handler. */
DAGMILL_API bool dagmill_pool_abandon(struct dagmill_pool *pool);

struct dagmill_activity {
  const char *file;
  const char *symbol; /* not terminated */
  size_t symbol_length;
  const char *phase; /* may be empty, like the symbol */
};

/* For the handler of a crash: what the calling thread was doing for the pool. False if nothing. */
DAGMILL_API bool dagmill_pool_activity(const struct dagmill_pool *pool, struct dagmill_activity *activity);

/* Jobs */

struct dagmill_job {
  const char *input_path; /* "-" is standard input. With `input`, only a name for messages. */
  const void *input;      /* bitcode or text in memory */
  size_t input_size;
  const char *output_path;  /* "-" is standard output; NULL asks for `output` */
  const char *const *flags; /* such as "-O2" and "-mcpu=gfx942", ended by NULL */
  /* With a count, the output is that shard of the module, for dagmill_merge. */
  unsigned shard_index, shard_count;

  /* Results. */
  enum dagmill_status status;
  void *output; /* give it back with dagmill_release_output */
  uint64_t output_size;
  uint64_t functions;
  bool was_cached;
};

enum dagmill_severity { DAGMILL_ERROR, DAGMILL_WARNING, DAGMILL_LISTING /* what -print-after asked for */ };

enum dagmill_kind {
  DAGMILL_KIND_OTHER,
  DAGMILL_KIND_ASSEMBLY,    /* a fault in inline or module assembly */
  DAGMILL_KIND_DONT_CALL,   /* a call of a function marked "dontcall-error" or "dontcall-warn" */
  DAGMILL_KIND_FRAME_SIZE,  /* a frame larger than "warn-stack-size" */
  DAGMILL_KIND_UNSUPPORTED, /* valid IR that dagmill refuses */
  DAGMILL_KIND_INTERNAL     /* a bug in dagmill */
};

/* No string is NULL, and none outlives the callback. */
struct dagmill_diagnostic {
  enum dagmill_severity severity;
  const struct dagmill_job *job;
  const char *file;
  unsigned line, column; /* in text input, or 0 */
  const char *symbol;    /* the function or variable at fault */
  const char *message;
  const char *text; /* all of the above for people, with the line of input quoted; it ends in a newline */

  /* For a front end that shows the message in its own way. What is unknown is 0 or empty. */
  enum dagmill_kind kind;
  uint64_t cookie;         /* the first of the instruction's !srcloc */
  const char *source_file; /* with the line and column, from debug information */
  unsigned source_line, source_column;
  const char *callee, *note;        /* of DAGMILL_KIND_DONT_CALL: the function, and its attribute's value */
  uint64_t frame_size, frame_limit; /* of DAGMILL_KIND_FRAME_SIZE, in bytes */
};

struct dagmill_progress {
  size_t jobs_done, job_count;
  uint64_t functions_done;
};

/* One call's callbacks come from any thread, but one at a time. */
struct dagmill_run {
  void (*diagnostic)(void *context, const struct dagmill_diagnostic *diagnostic);
  bool (*progress)(void *context, const struct dagmill_progress *progress); /* returns false to cancel the call */
  /* If set, the call is profiled, and this gets what `dagmill report` reads. */
  void (*profile)(void *context, const char *json, size_t size);
  void *context;
  bool keep_going;     /* start the remaining jobs after one has failed */
  bool create_folders; /* that lead to an output */
  const char *cache_folder;
  uint64_t cache_limit; /* in bytes; by default 5 GiB */
};

/* Compiles the jobs side by side, and returns the status of the first that failed. An output file is replaced whole
 * or not at all, and its bytes do not depend on the pool. `run` may be NULL. */
DAGMILL_API enum dagmill_status dagmill_compile(struct dagmill_pool *pool, struct dagmill_job *jobs, size_t count,
                                                const struct dagmill_run *run);

/* Joins all the shards of a module, in any order, into the output of `job`, whose input and flags are not used. */
DAGMILL_API enum dagmill_status dagmill_merge(struct dagmill_pool *pool, const char *const *shard_paths, size_t count,
                                              struct dagmill_job *job, const struct dagmill_run *run);

DAGMILL_API void dagmill_release_output(struct dagmill_pool *pool, struct dagmill_job *job);

typedef void dagmill_include_callback(void *context, const struct dagmill_job *job, const char *path);

/* Has it called for each file that a finished job's assembly read with .include or .incbin, as a depfile needs. It is
 * one of a run's callbacks, and gets the run's context. Call this before the first job. */
DAGMILL_API void dagmill_pool_report_includes(struct dagmill_pool *pool, dagmill_include_callback *callback);

/* GPU kernels */

/* What a kernel needs, so that an autotuner can drop a bad one without running it. Registers and scratch include those
 * of the functions that it calls; spills are its own. Later releases may add fields at the end. */
struct dagmill_kernel {
  const struct dagmill_job *job;
  const char *name;
  uint32_t wave_size;
  uint32_t sgprs, vgprs, agprs;      /* `vgprs` includes the AGPRs */
  uint32_t occupancy;                /* waves for each SIMD, with its largest workgroup and no LDS added at launch */
  uint32_t lds_bytes;                /* for a workgroup */
  uint32_t scratch_bytes;            /* for each lane */
  uint32_t has_dynamic_stack;        /* if so, it may need more scratch */
  uint32_t sgpr_spills, vgpr_spills; /* 32-bit registers stored: to lanes of VGPRs, and to scratch */
  uint32_t sgpr_loop_spills, vgpr_loop_spills; /* the same stored or reloaded inside loops, each place counted once */
};

typedef void dagmill_kernel_callback(void *context, const struct dagmill_kernel *kernel);

/* Has it called for each kernel of each finished object, from the cache and from a merge too. It is one of a run's
 * callbacks, and gets the run's context. Call this before the first job. */
DAGMILL_API void dagmill_pool_report_kernels(struct dagmill_pool *pool, dagmill_kernel_callback *callback);

/* Flags */

struct dagmill_flag {
  const char *name;  /* without dashes */
  const char *value; /* what follows the "=", or NULL for a switch */
  const char *help;  /* NULL for a flag of llc's that is accepted and has no effect */
};

/* NULL past the last. */
DAGMILL_API const struct dagmill_flag *dagmill_flag_at(size_t index);

/* Whether a job would accept the flag; if not, says why in `message`. */
DAGMILL_API bool dagmill_check_flag(const char *flag, char *message, size_t size);

/* Writes 32 hexadecimal digits and a terminator. The shards of one set, and a cache entry and its
 * reader, must come from builds with the same identity. */
DAGMILL_API void dagmill_build_identity(char identity[33]);

#ifdef __cplusplus
}
#endif

#endif
