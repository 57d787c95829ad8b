/* The few options of lld's that bear on code generation. The rest are only passed on. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "integrations/linker/linker.h"
#include "io/checksummed.h"

struct scan {
  struct link *link;
  word_array words;
  uint32_t next;
  const char *name; /* the option at hand, without its dashes */
  const char *level, *code_level, *threads;
  bool is_shared, is_pie, is_relocatable, has_relocation_model;
};

/* The value of the option at hand if it has this name, after "=" or in the next word; else NULL. */
static const char *value_of(struct scan *scan, const char *name) {
  struct span rest = span_of(scan->name);
  if (!span_take(&rest, name)) return NULL;
  if (span_take(&rest, "=")) return rest.data;
  if (rest.length) return NULL;
  if (scan->next == scan->words.count) link_fail(scan->link, "%s: missing argument", array_last(&scan->words));
  return scan->words.items[scan->next++];
}

static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool has_effect(const char *flag) {
  struct span rest = span_of(flag + strspn(flag, "-")), name = span_split(&rest, '=');
  for (size_t i = 0; dagmill_flag_at(i); i++)
    if (span_is(name, dagmill_flag_at(i)->name)) return dagmill_flag_at(i)->help;
  return false;
}

/* Most of LLVM's options are the optimizer's, or tune its own back end. */
static void read_llvm_option(struct scan *scan, const char *option) {
  struct link *link = scan->link;
  static const char *const refused[] = {"emulated-tls", "exception-model=sjlj", "stack-size-section"};
  const char *name = option + strspn(option, "-");
  for (size_t i = 0; i < COUNT_OF(refused); i++) {
    const char *rest = after(name, refused[i]);
    if (rest && !has_effect(option) && strcmp(rest, "=0") != 0 && strcmp(rest, "=false") != 0)
      link_fail(link, "the code generator's option '%s' is not supported", option);
  }
  scan->has_relocation_model |= after(name, "relocation-model") != NULL;
  /* The optimizer has options of these names too. */
  if (has_effect(option) && !after(name, "print-after")) add_word(link, &link->options.flags, option);
}

static void read_jobs(struct link_options *options, const char *value) {
  options->jobs = (unsigned)min_u64(strtoul(value, NULL, 10), DAGMILL_MAX_THREADS); /* "all" is 0 */
}

/* `name` is without "lto-", or follows -plugin-opt. */
static void read_lto_option(struct scan *scan, const char *name, const char *word) {
  struct link *link = scan->link;
  const char *value;
  if (name[0] == '-') read_llvm_option(scan, name);
  if ((value = after(name, "O"))) scan->level = value;
  if ((value = after(name, "CGO"))) scan->code_level = value;
  if ((value = after(name, "jobs="))) read_jobs(&link->options, value);
  if (after(name, "mcpu=")) add_word(link, &link->options.flags, link_format(link, "-%s", name));
  if (!strcmp(name, "emit-llvm") || after(name, "thinlto-index-only")) link->options.stop = word;
  if (!strcmp(name, "emit-asm")) link->options.own_back_end = word;
}

static void read_option(struct scan *scan, const char *word) {
  struct link_options *options = &scan->link->options;
  const char *value, *name = scan->name = word + 1 + (word[1] == '-');
  if ((value = value_of(scan, "plugin-opt")) || (value = after(name, "lto-")))
    read_lto_option(scan, value, word);
  else if ((value = value_of(scan, "mllvm")))
    read_llvm_option(scan, value);
  else if ((value = value_of(scan, "output")) || (value = value_of(scan, "o")))
    options->output = value;
  else if (after(word, "-o/"))
    options->output = word + 2;
  else if ((value = value_of(scan, "dependency-file")))
    options->depfile = value;
  else if ((value = value_of(scan, "thinlto-jobs")))
    read_jobs(options, value);
  else if ((value = value_of(scan, "threads")))
    scan->threads = value;
  else if ((value = value_of(scan, "lto")))
    options->forces_full_lto = !strcmp(value, "full");
  else if (after(name, "thinlto-index-only") || after(name, "thinlto-single-module"))
    options->stop = word;
  else if ((value = value_of(scan, "thinlto-distributor")) && *value)
    options->own_back_end = word;
  else if (!strcmp(name, "shared") || !strcmp(name, "Bshareable"))
    scan->is_shared = true;
  else if (!strcmp(name, "pie") || !strcmp(name, "pic-executable") || !strcmp(name, "no-pie"))
    scan->is_pie = name[0] == 'p';
  else if (!strcmp(name, "r") || !strcmp(name, "relocatable"))
    scan->is_relocatable = true;
}

/* Each step of a build leaves its profile in one folder. */
static const char *profile_flag(struct link *link, const char *folder) {
  const char *output = link->options.output ? link->options.output : "a.out";
  char here[PATH_MAX];
  const char *whole = link_format(link, "%s/%s", getcwd(here, sizeof here) ? here : "", output);
  const char *path =
      link_format(link, "%s/%.100s.%08x.json", folder, basename(output), (unsigned)digest_of(span_of(whole)).low);
  make_parent_folders(&link->command.arena, path);
  return link_format(link, "--profile=%s", path);
}

/* The clang plugin reads the same variable, and --ignore is its own. */
static void add_flags_from_environment(struct link *link) {
  const char *text = getenv("DAGMILL_FLAGS");
  char *rest = text ? arena_copy(&link->command.arena, text, strlen(text) + 1) : NULL;
  for (const char *flag; (flag = strsep(&rest, " \t\n"));) {
    const char *name = flag + strspn(flag, "-"), *folder = after(name, "profile=");
    if (*flag && !after(name, "ignore="))
      add_word(link, &link->options.flags, folder ? profile_flag(link, folder) : flag);
  }
}

void read_link_options(struct link *link) {
  struct link_options *options = &link->options;
  link->command.has_foreign_words = true;
  struct scan scan = {link, expand_flag_files(&link->command, link->words.items, link->words.count), .level = "2",
                      .threads = ""};
  /* As lld's own code generation does. */
  add_word(link, &options->flags, "-function-sections");
  add_word(link, &options->flags, "-data-sections");
  while (scan.next < scan.words.count) {
    const char *word = scan.words.items[scan.next++];
    if (word[0] == '-') read_option(&scan, word);
  }
  if (!scan.is_relocatable && !scan.has_relocation_model)
    add_word(link, &options->flags,
             scan.is_shared || scan.is_pie ? "-relocation-model=pic" : "-relocation-model=static");
  if (!options->jobs) read_jobs(options, scan.threads);
  if (options->jobs) add_word(link, &options->flags, link_format(link, "-j%u", options->jobs));
  add_word(link, &options->flags, link_format(link, "-O%s", scan.code_level ? scan.code_level : scan.level));
  add_flags_from_environment(link);
}
