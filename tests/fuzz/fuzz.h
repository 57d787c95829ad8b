/* The fuzz targets. Each takes any bytes, returns whether the product accepted them, and aborts on a finding. */
#pragma once

#include <stdlib.h>

#include "base/buffer.h"
#include "dagmill.h"

/* These start with a line of flags. */
bool fuzz_module(struct span input, struct arena *arena);
bool fuzz_assembly(struct span input, struct arena *arena);

/* These are one file, or several with FILE_SEPARATOR between them. */
bool fuzz_shards(struct span input, struct arena *arena);
bool fuzz_cache(struct span input, struct arena *arena);
bool fuzz_archive(struct span input, struct arena *arena);
bool fuzz_flag_files(struct span input, struct arena *arena);
bool fuzz_profiles(struct span input, struct arena *arena);

#define FILE_SEPARATOR "\n--next file--\n"

/* Removes the first file from `files`. */
struct span take_file(struct span *files);

/* The path of `name` in a folder that belongs to this process. */
const char *scratch_path(struct arena *arena, const char *name);
void write_file(const char *path, struct span contents);

/* Compiles the job, or merges the shards if there are any, on one thread and in bounded memory. An internal error is a
 * finding. The output is copied to the arena. */
bool run_job(struct arena *arena, struct dagmill_job *job, const char *cache, const char *const *shards, size_t count);

_Noreturn void report_finding(const char *what);
#define expect(condition) ((condition) ? (void)0 : report_finding(#condition))

/* Chooses the target that the environment's FUZZ_KIND names. */
int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
bool fuzz_one(struct span input);
