/* lld's ThinLTO distributor. It gets a JSON file with clang's arguments for each job, as LLVM's "DTLTO" page describes,
 * and must leave an object where each job says. lld takes an empty file for no object. */
#include <glob.h>
#include <jansson.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "integrations/linker/linker.h"
#include "sched/pool.h"

#define INDEX_FLAG "-fthinlto-index="
#define INDEX_EXTENSION ".thinlto.bc"
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static word_array matches(struct link *link, struct span path, const char *tail) {
  struct buffer pattern = {.arena = &link->command.arena};
  while (path.length) {
    if (span_take(&path, REPLACEMENT_CHARACTER)) {
      buffer_text(&pattern, "?*");
      continue;
    }
    if (strchr("\\*?[", path.data[0])) buffer_byte(&pattern, '\\');
    buffer_byte(&pattern, (uint8_t)path.data[0]);
    path = (struct span){path.data + 1, path.length - 1};
  }
  buffer_print(&pattern, "%s", tail);
  word_array found = {0};
  glob_t list;
  if (glob((const char *)pattern.data, 0, NULL, &list)) return found;
  for (size_t i = 0; i < list.gl_pathc; i++) add_word(link, &found, link_format(link, "%s", list.gl_pathv[i]));
  globfree(&list);
  return found;
}

word_array files_in(struct link *link, const char *folder, const char *extension) {
  return matches(link, span_of(folder), link_format(link, "/*%s", extension));
}

/* JSON holds only UTF-8, so lld has replaced any other bytes of a path. */
static const char *existing_path(struct link *link, const char *path) {
  if (!strstr(path, REPLACEMENT_CHARACTER) || !access(path, F_OK)) return path;
  word_array found = matches(link, span_of(path), ""), damaged = {0};
  array_for_each (candidate, &found) {
    json_t *text = json_string(*candidate);
    if (!text) add_word(link, &damaged, *candidate);
    json_decref(text);
  }
  if (damaged.count != 1)
    link_fail(link, "%s: lld cannot pass on this name, which is not UTF-8; rename the file", path);
  return damaged.items[0];
}

struct thin_job {
  const char *input, *index, *object;
};

struct job_list {
  word_array common; /* clang's arguments, after its name */
  ARRAY(struct thin_job) jobs;
};

static const char *string_at(struct link *link, const json_t *list, size_t index) {
  const char *text = json_string_value(json_array_get(list, index));
  if (!text) link_fail(link, "this lld describes its ThinLTO jobs in an unknown way; use lld 22");
  return text;
}

static struct job_list read_jobs(struct link *link, const char *path) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  json_error_t error;
  json_t *root = link->command.manifest_tree = json_load_file(path, 0, &error);
  if (!root) link_fail(link, "%s: %s", path, error.text);
  const json_t *common = json_object_get(json_object_get(root, "common"), "args"),
               *jobs = json_object_get(root, "jobs");
  struct job_list list = {0};
  for (size_t i = 1; i < json_array_size(common); i++) add_word(link, &list.common, string_at(link, common, i));
  for (size_t i = 0; i < json_array_size(jobs); i++) {
    const json_t *inputs = json_object_get(json_array_get(jobs, i), "inputs");
    const char *object = string_at(link, json_object_get(json_array_get(jobs, i), "outputs"), 0);
    struct thin_job job = {string_at(link, inputs, 0), existing_path(link, string_at(link, inputs, 1)), object};
    if (strstr(object, REPLACEMENT_CHARACTER))
      job.object = link_format(link, "%.*s", (int)(strlen(job.index) - strlen(INDEX_EXTENSION)), job.index);
    array_push(&link->command.arena, &list.jobs, job);
  }
  return list;
}

static void start_clang(struct link *link, const char *clang, const word_array *common, const struct thin_job *job,
                        const char *output) {
  word_array words = {0};
  add_word(link, &words, clang);
  array_for_each (word, common) add_word(link, &words, *word);
  const char *own[] = {"-emit-llvm", link_format(link, INDEX_FLAG "%s", job->index), "-o", output, "-xir", job->input};
  for (size_t i = 0; i < COUNT_OF(own); i++) add_word(link, &words, own[i]);
  start_tool(link, words, NULL, NULL);
}

int optimize_jobs(struct link *link, const char *folder, unsigned width, const char *job_file) {
  struct job_list list = read_jobs(link, job_file);
  array_for_each (job, &list.jobs) {
    if (is_ascii(span_of(job->input))) continue;
    command_write(&link->command, link_format(link, "%s/" ASCII_REQUEST, folder), SPAN(""));
    link_fail(link, "%s: ThinLTO needs a name in ASCII", job->input);
  }
  const char *clang = find_tool(link, "DAGMILL_CLANG", "clang-22", "clang");
  if (!width) width = usable_processors();
  int status = 0;
  unsigned running = 0;
  for (uint32_t next = 0; running || (next < list.jobs.count && !status);) {
    if (running == width || next == list.jobs.count || status) {
      status |= wait_for_child(link);
      running--;
      continue;
    }
    const struct thin_job *job = &list.jobs.items[next++];
    /* The number orders the modules, after that of full LTO. The name is for messages. */
    start_clang(link, clang, &list.common, job,
                link_format(link, "%s/%08u-%.100s.bc", folder, next, basename(job->input)));
    running++;
    command_write(&link->command, job->object, SPAN(""));
  }
  return status;
}

/* Which job gets which object does not matter: lld adds them in order. */
int supply_objects(struct link *link, const char *folder, const char *job_file) {
  struct job_list list = read_jobs(link, job_file);
  word_array objects = files_in(link, folder, ".o");
  if (objects.count > list.jobs.count) link_fail(link, "the inputs changed during the link");
  for (uint32_t i = 0; i < list.jobs.count; i++) {
    const char *wanted = list.jobs.items[i].object;
    if (i >= objects.count)
      command_write(&link->command, wanted, SPAN(""));
    else if (rename(objects.items[i], wanted)) /* as to another file system */
      command_write(&link->command, wanted, command_read(&link->command, objects.items[i]));
  }
  return 0;
}
