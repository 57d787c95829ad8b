/* The command as a whole process: its signals, its allocator and its pool. */
#include <jansson.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "cli/bazel.h"
#include "cli/console.h"
#include "cli/memory.h"
#include "cli/signals.h"
#include "sched/pool.h"

/* It could keep no second thread busy, so asking how many processors there are would be wasted. */
static bool is_small(const struct command *command) {
  enum { SMALL_MODULE = 8 << 10 };
  struct stat status;
  if (command->action != ACTION_COMPILE || command->jobs.count != 1) return false;
  const char *path = command->jobs.items[0].input_path;
  return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode) && status.st_size < SMALL_MODULE;
}

/* Each thread may be writing a module of its own. */
static unsigned thread_count(const struct command *command) {
  enum { FILES_PER_MODULE = 5, OTHER_FILES = 8 };
  uint64_t threads = command->threads ? command->threads : is_small(command) ? 1 : usable_processors();
  struct rlimit files;
  if (command->jobs.count > 1 && !getrlimit(RLIMIT_NOFILE, &files))
    threads =
        min_u64(threads, (max_u64(files.rlim_cur, OTHER_FILES + FILES_PER_MODULE) - OTHER_FILES) / FILES_PER_MODULE);
  return (unsigned)min_u64(threads, DAGMILL_MAX_THREADS);
}

static int run_in_pool(struct command *command, struct jobserver *server) {
  struct dagmill_pool_settings settings = {thread_count(command), command->max_memory, command_allocator(), {0}};
  if (!command->threads && settings.threads > 1) settings.tokens = jobserver_connect(server);
  struct dagmill_pool *pool = dagmill_pool_create(&settings);
  if (!pool) {
    console_message(command, DAGMILL_ERROR, "out of memory");
    return 1;
  }
  dagmill_pool_allow_remapping(pool);
  /* Without our allocator, a sanitizer may be looking for leaks. */
  if (settings.allocator.allocate && command->action != ACTION_SERVE && command->jobs.count == 1 &&
      !command->max_memory)
    dagmill_pool_leave_memory(pool);
  if (command->report || command->action == ACTION_SERVE) dagmill_pool_report_kernels(pool, console_kernel);
  dagmill_pool_report_includes(pool, console_include);
  signals_watch(pool);
  int status = command->action == ACTION_SERVE ? serve_bazel(command, pool) : command_run(command, pool);
  signals_finish();
  dagmill_pool_destroy(pool);
  return status;
}

/* Also "llc-22". */
static bool is_named_llc(const char *path) {
  struct span name = span_of(basename(path));
  return span_is(span_split(&name, '-'), "llc");
}

int command_main(int count, const char *const *words) {
  static char message_buffer[BUFSIZ];
  static struct name_guard guard;
  static struct jobserver server;
  signals_install(&guard, &server);
  /* Jansson goes on after a failed allocation, without the letter or the element that it had no room for. */
  json_set_alloc_funcs(allocate_or_exit, free);
  setvbuf(stderr, message_buffer, _IOFBF, sizeof message_buffer);
  struct command command;
  command_init(&command, &guard, stdout, stderr);
  command.acts_as_llc = count && is_named_llc(words[0]);
  bool is_valid = command_prepare(&command, words + 1, count ? (size_t)count - 1 : 0);
  int status = is_valid ? run_in_pool(&command, &server) : 1;
  command_destroy(&command);
  return status;
}
