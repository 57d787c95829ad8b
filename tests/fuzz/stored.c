/* Shards and cache entries. Each is tried as it is, and again with the identity and the checksum that let it in. */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>

#include "io/checksummed.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_SHARDS = 4 };

/* `identity` replaces what follows the tag. */
static struct span mend_checksum(struct span file, struct span identity, struct arena *arena) {
  if (file.length < FORMAT_TAG_SIZE + identity.length + sizeof(struct digest)) return file;
  char *copy = arena_copy(arena, file.data, file.length);
  memcpy(copy + FORMAT_TAG_SIZE, identity.data, identity.length);
  struct digest checksum = digest_of((struct span){copy, file.length - sizeof checksum});
  memcpy(copy + file.length - sizeof checksum, &checksum, sizeof checksum);
  return (struct span){copy, file.length};
}

static bool merge(struct span files, bool mends_checksum, struct arena *arena) {
  struct digest build = build_identity();
  const char *paths[MOST_SHARDS];
  size_t count = 0;
  do {
    struct span file = take_file(&files);
    paths[count] = scratch_path(arena, (char[]){(char)('0' + count), 0});
    write_file(paths[count++],
               mends_checksum ? mend_checksum(file, (struct span){(char *)&build, sizeof build}, arena) : file);
  } while (files.length && count < MOST_SHARDS);
  return run_job(arena, &(struct dagmill_job){0}, NULL, paths, count);
}

bool fuzz_shards(struct span input, struct arena *arena) {
  return merge(input, false, arena) || merge(input, true, arena);
}

static struct dagmill_job compile_cached(struct arena *arena) {
  static const char module[] = "target triple = \"mipsel-linux-gnu\"\n@x = global i32 1\n";
  struct dagmill_job job = {.input = module, .input_size = sizeof module - 1};
  expect(run_job(arena, &job, scratch_path(arena, "cache"), NULL, 0));
  return job;
}

static bool gave(struct dagmill_job job, const void *bytes, size_t size) {
  return job.output_size == size && (!size || !memcmp(job.output, bytes, size));
}

/* The module's entry, then the cache's `usage` file. */
bool fuzz_cache(struct span input, struct arena *arena) {
  static glob_t found;
  static char object[4096];
  static size_t object_size;
  static struct digest identity[2]; /* the build's, then the entry's key */
  if (!found.gl_pathc) {
    struct dagmill_job plain = compile_cached(arena);
    expect(plain.output_size <= sizeof object && !glob(scratch_path(arena, "cache/?/*"), 0, NULL, &found));
    memcpy(object, plain.output, object_size = plain.output_size);
    identity[0] = build_identity();
    expect(sscanf(strrchr(found.gl_pathv[0], '/'), "/%16" SCNx64 "%16" SCNx64, &identity[1].high, &identity[1].low) ==
           2);
  }
  struct span entry = take_file(&input);
  write_file(scratch_path(arena, "cache/usage"), input);
  write_file(found.gl_pathv[0], entry);
  expect(gave(compile_cached(arena), object, object_size));

  write_file(found.gl_pathv[0], mend_checksum(entry, (struct span){(char *)identity, sizeof identity}, arena));
  struct dagmill_job job = compile_cached(arena);
  uint64_t notes_size = 0;
  if (job.was_cached) memcpy(&notes_size, entry.data + FORMAT_TAG_SIZE + sizeof identity, sizeof notes_size);
  size_t start = FORMAT_TAG_SIZE + sizeof identity + sizeof notes_size + notes_size;
  expect(job.was_cached ? gave(job, entry.data + start, entry.length - start - sizeof(struct digest))
                        : gave(job, object, object_size));
  return job.was_cached;
}
