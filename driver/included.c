/* A module whose assembly reads files has two entries in the cache. One, found by the module's key, lists their names.
 * The other is the output, whose key adds what those names now lead to. */
#include "driver/job.h"

static struct digest list_key(const struct job *job) {
  return digest_of((struct span){(const char *)&job->cache_key, sizeof job->cache_key});
}

static struct digest key_with_files(struct job *job) {
  struct buffer key = {.arena = &job->arena};
  buffer_append(&key, &job->cache_key, sizeof job->cache_key);
  sort_included_files(&job->included);
  array_for_each (file, &job->included.files) {
    struct digest contents = digest_of(file->input.bytes);
    buffer_append(&key, file->name, strlen(file->name) + 1);
    buffer_append(&key, &contents, sizeof contents);
  }
  return digest_of(buffer_span(&key));
}

bool find_with_included_files(struct job *job, struct span *contents) {
  const char *folder = job->run->settings.cache_folder;
  struct span names, bytes;
  struct failure problem;
  input_close(&job->cached);
  if (!cache_find(&job->arena, folder, list_key(job), &job->cached, &bytes, &names)) return false;
  bool is_found = true;
  while (is_found && names.length) is_found = include_file(&job->included, span_split(&names, 0), &bytes, &problem);
  input_close(&job->cached);
  is_found = is_found && cache_find(&job->arena, folder, key_with_files(job), &job->cached, &job->kernels, contents);
  /* The source may no longer name them all. */
  if (!is_found) included_files_close(&job->included);
  return is_found;
}

struct digest store_included_files(struct job *job) {
  struct digest key = key_with_files(job);
  struct output names;
  output_open(&names, &job->arena, &job->run->pool->guard, NULL);
  array_for_each (file, &job->included.files) output_append(&names, file->name, strlen(file->name) + 1);
  uint64_t size = cache_store(job->run->settings.cache_folder, list_key(job), SPAN(""), &names, &job->cache_entry);
  output_close(&job->cache_entry);
  fetch_add(&job->run->cache_added, (int64_t)size);
  return key;
}

void dagmill_pool_report_includes(struct dagmill_pool *pool, dagmill_include_callback *callback) {
  pool->include_callback = callback;
}

void report_included_files(struct job *job) {
  struct run *run = job->run;
  if (!run->pool->include_callback || !job->included.files.count) return;
  sort_included_files(&job->included);
  pthread_mutex_lock(&run->lock);
  array_for_each (file, &job->included.files)
    run->pool->include_callback(run->settings.context, job->request, file->path);
  pthread_mutex_unlock(&run->lock);
}
