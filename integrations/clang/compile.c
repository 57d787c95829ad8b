#include "integrations/clang/compile.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "cli/jobserver.h"
#include "io/checksummed.h"
#include "sched/pool.h"

struct compilation {
  const struct clang_module *module;
  struct failure failure;
  struct arena arena;
  ARRAY(const char *) flags, ignored_patterns;
  const char *profile_folder, *cache_folder;
  unsigned threads;
  struct name_guard guard;
  struct output profile;
};

/* The -mllvm options that have done their work before the back end starts: the optimizer's and the instrumenters'. */
static const char *const optimizer_options[] = {
    "amdgpu-early-inline-all",
    "amdgpu-function-calls",
    "amdgpu-internalize-symbols",
    "amdgpu-inline-*",
    "amdgpu-unroll-*",
    "inline*",
    "unroll-*",
    "pragma-unroll-*",
    "vectorize*",
    "force-vector-*",
    "slp-*",
    "licm-*",
    "instcombine-*",
    "simplifycfg-*",
    "polly*",
    "enable-matrix",
    "asan-*",
    "hwasan-*",
    "msan-*",
    "tsan-*",
    "sanitizer-*",
    "ubsan-*",
    "pgo-*",
    "instrprof-*",
    "enable-value-profiling",
    "vp-*",
    "runtime-counter-relocation",
    "profile-correlate",
};

static void say(const struct compilation *compilation, enum dagmill_severity severity, const char *message) {
  const struct clang_module *module = compilation->module;
  struct dagmill_diagnostic diagnostic = {.severity = severity, .message = message, .text = message};
  diagnostic.file = module->name;
  diagnostic.symbol = diagnostic.source_file = diagnostic.callee = diagnostic.note = "";
  module->diagnostic(module->context, &diagnostic);
}

static const char *without_dashes(const char *flag) { return flag + strspn(flag, "-"); }

static struct span name_of(const char *flag) {
  struct span rest = span_of(without_dashes(flag));
  return span_split(&rest, '=');
}

static const char *joined(struct compilation *compilation, const char *first, const char *second) {
  struct buffer text = {.arena = &compilation->arena};
  buffer_print(&text, "%s%s", first, second);
  return (const char *)text.data;
}

static bool matches_any(const char *name, const char *const *patterns, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!fnmatch(patterns[i], name, 0)) return true;
  return false;
}

static bool is_ignored(struct compilation *compilation, const char *flag) {
  char name[NAME_MAX];
  (void)snprintf(name, sizeof name, "%.*s", SPAN_ARGUMENTS(name_of(flag)));
  return matches_any(name, optimizer_options, COUNT_OF(optimizer_options)) ||
         matches_any(name, compilation->ignored_patterns.items, compilation->ignored_patterns.count);
}

static bool has_no_effect(const char *flag) {
  const struct dagmill_flag *known;
  for (size_t i = 0; (known = dagmill_flag_at(i)); i++)
    if (span_is(name_of(flag), known->name)) return !known->help;
  return false;
}

static void add_setting(struct compilation *compilation, const char *flag) {
  char why[sizeof compilation->failure.message];
  if (is_ignored(compilation, flag)) return;
  if (!dagmill_check_flag(flag, why, sizeof why))
    fail(&compilation->failure, FAILURE_UNSUPPORTED, "the setting '%s' is not supported", flag);
  if (has_no_effect(flag)) say(compilation, DAGMILL_WARNING, joined(compilation, flag, " has no effect"));
  array_push(&compilation->arena, &compilation->flags, flag);
}

/* The target machine holds neither the -mllvm options nor where split DWARF goes. */
static void add_command_line(struct compilation *compilation) {
  const char *const *word = compilation->module->command_line;
  if (!*word) fail(&compilation->failure, FAILURE_UNSUPPORTED, "the compiler hides its -mllvm options");
  for (; word[0] && word[1]; word++) {
    if (!strcmp(*word, "-mllvm"))
      add_setting(compilation, *++word);
    else if (!strcmp(*word, "-split-dwarf-output"))
      add_setting(compilation, joined(compilation, "-split-dwarf-output=", *++word));
  }
}

static unsigned parse_threads(struct compilation *compilation, const char *text) {
  char *end;
  unsigned long count = strtoul(text, &end, 10);
  if (*end || !count || count > DAGMILL_MAX_THREADS)
    fail(&compilation->failure, FAILURE_INPUT, "DAGMILL_FLAGS: -j takes 1 to %d, not '%s'", DAGMILL_MAX_THREADS, text);
  return (unsigned)count;
}

/* Takes the flags that are the plugin's own. Returns false for any other. */
static bool take_plugin_flag(struct compilation *compilation, const char *flag) {
  struct span rest = span_of(without_dashes(flag));
  if (span_take(&rest, "profile=") && rest.length)
    compilation->profile_folder = rest.data;
  else if (span_take(&rest, "cache=") && rest.length)
    compilation->cache_folder = rest.data;
  else if (span_take(&rest, "ignore="))
    array_push(&compilation->arena, &compilation->ignored_patterns, without_dashes(rest.data));
  else if (span_take(&rest, "j=") || span_take(&rest, "j"))
    compilation->threads = parse_threads(compilation, rest.data);
  else
    return false;
  return true;
}

/* The user's flags come last, so that they win. */
static void gather_flags(struct compilation *compilation) {
  ARRAY(const char *) user_flags = {0};
  char why[sizeof compilation->failure.message];
  for (const char *const *flag = compilation->module->user_flags; *flag; flag++) {
    if (take_plugin_flag(compilation, *flag)) continue;
    if (!dagmill_check_flag(*flag, why, sizeof why))
      fail(&compilation->failure, FAILURE_INPUT, "DAGMILL_FLAGS: %s", why);
    array_push(&compilation->arena, &user_flags, *flag);
  }
  for (const char *const *flag = compilation->module->settings; *flag; flag++) add_setting(compilation, *flag);
  add_command_line(compilation);
  array_for_each (flag, &user_flags) array_push(&compilation->arena, &compilation->flags, *flag);
  array_push(&compilation->arena, &compilation->flags, NULL);
}

static bool try_gather_flags(struct compilation *compilation) {
  if (setjmp(compilation->failure.jump)) return false;
  gather_flags(compilation);
  return true;
}

/* The same compilation gets the same name, so a rebuild replaces its profile, and no other compilation does. */
static const char *profile_path(struct compilation *compilation) {
  const struct clang_module *module = compilation->module;
  struct buffer identity = {.arena = &compilation->arena}, path = {.arena = &compilation->arena};
  char folder[PATH_MAX];
  buffer_print(&identity, "%s\n%s\n", getcwd(folder, sizeof folder) ? folder : "", module->name);
  for (const char *const *word = module->command_line; *word; word++) buffer_print(&identity, "%s\n", *word);
  buffer_print(&path, "%s/%.200s.%016" PRIx64 ".json", compilation->profile_folder, basename(module->name),
               digest_of(buffer_span(&identity)).low);
  return (const char *)path.data;
}

static void save_profile(void *context, const char *json, size_t size) {
  struct compilation *compilation = context;
  if (setjmp(compilation->failure.jump)) {
    say(compilation, DAGMILL_ERROR, compilation->failure.message);
    return;
  }
  const char *path = profile_path(compilation);
  make_parent_folders(&compilation->arena, path);
  output_open(&compilation->profile, &compilation->arena, &compilation->guard, path);
  output_append(&compilation->profile, json, size);
  output_publish(&compilation->profile);
}

static void pass_on_diagnostic(void *context, const struct dagmill_diagnostic *diagnostic) {
  const struct clang_module *module = ((struct compilation *)context)->module;
  module->diagnostic(module->context, diagnostic);
}

/* A build runs many compilers at once, so threads are taken only where they pay. */
static struct dagmill_pool_settings choose_threads(const struct compilation *compilation, struct jobserver *server) {
  enum { BITCODE_PER_THREAD = 256 << 10 }; /* about 15 ms of work */
  if (compilation->threads) return (struct dagmill_pool_settings){.threads = compilation->threads};
  uint64_t worthwhile = compilation->module->bitcode_size / BITCODE_PER_THREAD;
  if (worthwhile < 2) return (struct dagmill_pool_settings){.threads = 1};
  struct dagmill_pool_settings settings = {.threads = (unsigned)min_u64(worthwhile, usable_processors()),
                                           .tokens = jobserver_connect(server)};
  /* Before 4.4, Make names its server to every command but opens it only to recursive ones. It fills the cores. */
  const char *make_flags = getenv("MAKEFLAGS");
  if (!settings.tokens.try_acquire && make_flags && strstr(make_flags, "--jobserver-")) settings.threads = 1;
  return settings;
}

static enum dagmill_status compile(struct compilation *compilation) {
  const struct clang_module *module = compilation->module;
  struct jobserver server = {0};
  struct dagmill_pool_settings settings = choose_threads(compilation, &server);
  struct dagmill_pool *pool = dagmill_pool_create(&settings);
  if (!pool) {
    say(compilation, DAGMILL_ERROR, "out of memory");
    return DAGMILL_NO_MEMORY;
  }
  struct dagmill_job job = {.input_path = module->name,
                            .input = module->bitcode,
                            .input_size = module->bitcode_size,
                            .flags = compilation->flags.items};
  struct dagmill_run run = {.diagnostic = pass_on_diagnostic,
                            .profile = compilation->profile_folder ? save_profile : NULL,
                            .context = compilation,
                            .cache_folder = compilation->cache_folder};
  enum dagmill_status status = dagmill_compile(pool, &job, 1, &run);
  if (!status) module->write(module->context, job.output, job.output_size);
  dagmill_release_output(pool, &job);
  dagmill_pool_destroy(pool);
  return status;
}

bool compile_for_clang(const struct clang_module *module) {
  struct compilation compilation = {.module = module};
  arena_init(&compilation.arena, &system_allocator, &compilation.failure);
  bool is_refused;
  if (try_gather_flags(&compilation)) {
    /* What is called bad input may be valid all the same. If it is not, clang says so better, at its source line. */
    enum dagmill_status status = compile(&compilation);
    is_refused = status == DAGMILL_UNSUPPORTED || status == DAGMILL_BAD_INPUT;
  } else {
    say(&compilation, DAGMILL_ERROR, compilation.failure.message);
    is_refused = compilation.failure.kind == FAILURE_UNSUPPORTED;
  }
  output_close(&compilation.profile);
  arena_destroy(&compilation.arena);
  return is_refused;
}
