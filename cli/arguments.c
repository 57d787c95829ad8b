#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"

enum option_kind {
  OPTION_SWITCH,
  OPTION_TEXT,
  OPTION_PATH,
  OPTION_SIZE,
  OPTION_THREADS,
  OPTION_SHARD,
  OPTION_FORMAT,
  OPTION_PERCENT,
  OPTION_ACTION /* `field` is the action */
};

/* The command's own flags; the library has those of code generation. */
struct option {
  struct dagmill_flag flag;
  enum option_kind kind;
  size_t field;
};

#define FIELD(name) offsetof(struct command, name)

static const struct option options[] = {
    {{"o", "FILE", "write the output here; - is standard output"}, OPTION_TEXT, FIELD(output)},
    {{"j", "N", "use N threads (default: the processors available)"}, OPTION_THREADS, 0},
    {{"max-memory", "SIZE", "lower parallelism to stay within SIZE, such as 512M"}, OPTION_SIZE, FIELD(max_memory)},
    {{"out-dir", "DIR", "write outputs under DIR, keeping relative paths"}, OPTION_TEXT, FIELD(output_folder)},
    {{"manifest", "FILE", "compile the modules that a JSON file lists"}, OPTION_TEXT, FIELD(manifest)},
    {{"keep-going", NULL, "go on with the other modules after an error"}, OPTION_SWITCH, FIELD(keep_going)},
    {{"dry-run", NULL, "only print each module's input, output and flags as JSON"}, OPTION_SWITCH, FIELD(is_dry_run)},
    {{"cache", "DIR", "reuse outputs kept in DIR"}, OPTION_PATH, FIELD(cache)},
    {{"cache-size", "SIZE", "evict old entries beyond SIZE (default 5G)"}, OPTION_SIZE, FIELD(cache_size)},
    {{"shard", "I/N", "compile part I of N, counting from 0, for `dagmill merge`"}, OPTION_SHARD, 0},
    {{"MD", NULL, "write a Make dependency file beside each output"}, OPTION_SWITCH, FIELD(writes_depfiles)},
    {{"MF", "FILE", "write the dependency file here"}, OPTION_PATH, FIELD(depfile)},
    {{"MT", "TARGET", "name this target in the dependency file"}, OPTION_TEXT, FIELD(depfile_target)},
    {{"report", "FILE", "write each module's result as JSON"}, OPTION_PATH, FIELD(report)},
    {{"diagnostics-format", "text|json", "how errors are printed"}, OPTION_FORMAT, 0},
    {{"quiet", NULL, "show no progress bar and no summary"}, OPTION_SWITCH, FIELD(quiet)},
    {{"time-report", NULL, "print where the time went, by phase and function"}, OPTION_SWITCH, FIELD(time_report)},
    {{"time-passes", NULL, NULL}, OPTION_SWITCH, FIELD(time_report)},
    {{"stats", NULL, "print how often rules fired, and other counts"}, OPTION_SWITCH, FIELD(stats)},
    {{"profile", "FILE", "record all of that, for `dagmill report`"}, OPTION_PATH, FIELD(profile)},
    {{"html", "FILE", "write a profile as one self-contained page"}, OPTION_PATH, FIELD(page)},
    {{"folded", "FILE", "write a profile as stacks for flame graph tools"}, OPTION_PATH, FIELD(folded)},
    {{"trace", "FILE", "write a profile as Chrome trace events"}, OPTION_PATH, FIELD(trace)},
    {{"time-trace", NULL, NULL}, OPTION_SWITCH, FIELD(time_trace)},
    {{"time-trace-file", "FILE", NULL}, OPTION_PATH, FIELD(trace)},
    {{"diff", NULL, "with `report`: compare two profiles"}, OPTION_SWITCH, FIELD(is_diff)},
    {{"fail-above", "PERCENT", "with --diff: fail if the time or the code grew more"}, OPTION_PERCENT, 0},
    {{"persistent_worker", NULL, "serve Bazel's requests on standard input"}, OPTION_ACTION, ACTION_SERVE},
    {{"help", NULL, "print this text"}, OPTION_ACTION, ACTION_HELP},
    {{"h", NULL, NULL}, OPTION_ACTION, ACTION_HELP},
    {{"version", NULL, "print the version and the build's identity"}, OPTION_ACTION, ACTION_VERSION},
};

/* The command's flags, then the library's; NULL past the last. */
static const struct dagmill_flag *flag_at(size_t index) {
  return index < COUNT_OF(options) ? &options[index].flag : dagmill_flag_at(index - COUNT_OF(options));
}

static void print_flag(FILE *out, const struct dagmill_flag *flag) {
  enum { COLUMN = 34 };
  bool is_short = strlen(flag->name) <= 2;
  int width = fprintf(out, "  %s%s%s%s", is_short ? "-" : "--", flag->name,
                      !flag->value ? ""
                      : is_short   ? " "
                                   : "=",
                      flag->value ? flag->value : "");
  fprintf(out, "%s%*s%s\n", width < COLUMN ? "" : "\n", width < COLUMN ? COLUMN - width : COLUMN, "", flag->help);
}

void print_help(FILE *out) {
  fputs("Compiles LLVM IR (.bc, .ll) to ELF objects.\n\n"
        "Usage: dagmill [options] INPUT...\n"
        "       dagmill merge SHARD... -o FILE\n"
        "       dagmill report PROFILE...\n\n"
        "An INPUT is a module, a folder, an archive (.a) or - for standard input. @FILE reads more arguments.\n"
        "A flag takes one dash or two, and its value after = or a space.\n\nOptions:\n",
        out);
  for (size_t i = 0; flag_at(i); i++) {
    if (i == COUNT_OF(options)) fputs("\nCode generation:\n", out);
    if (flag_at(i)->help) print_flag(out, flag_at(i));
  }
}

enum { LONGEST_FLAG = 64 };

static size_t edit_distance(struct span a, struct span b) {
  size_t row[LONGEST_FLAG + 1];
  for (size_t j = 0; j <= b.length; j++) row[j] = j;
  for (size_t i = 1; i <= a.length; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.length; j++) {
      size_t replaced = diagonal + (a.data[i - 1] != b.data[j - 1]);
      diagonal = row[j];
      row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
    }
  }
  return row[b.length];
}

static _Noreturn void fail_unknown(struct command *command, const char *word, struct span name) {
  const char *nearest = NULL;
  size_t best = name.length / 3 + 1;
  for (size_t i = 0; flag_at(i) && name.length <= LONGEST_FLAG; i++) {
    size_t distance = edit_distance(span_of(flag_at(i)->name), name);
    if (distance < best) best = distance, nearest = flag_at(i)->name;
  }
  if (nearest) command_fail(command, "unknown flag '%s'; did you mean '--%s'?", word, nearest);
  command_fail(command, "unknown flag '%s'; --help lists the flags", word);
}

/* Reads leading digits. False if there are none, or too many. */
static bool take_number(const char **text, uint64_t *number) {
  char *end;
  errno = 0;
  *number = strtoull(*text, &end, 10);
  bool is_valid = **text >= '0' && **text <= '9' && !errno;
  *text = end;
  return is_valid;
}

static bool parse_size(const char *text, uint64_t *size) {
  static const char units[] = "kmgt";
  if (!take_number(&text, size) || !*size) return false;
  const char *unit = *text ? strchr(units, *text | ' ') : NULL;
  if (!unit) return !*text;
  bool has_plain_end = !text[1] || !strcasecmp(text + 1, "b") || !strcasecmp(text + 1, "ib");
  return has_plain_end && !__builtin_mul_overflow(*size, 1ULL << 10 * (unit - units + 1), size);
}

static bool parse_shard(struct command *command, const char *text) {
  uint64_t index, count;
  if (!take_number(&text, &index) || *text++ != '/' || !take_number(&text, &count) || *text) return false;
  command->shard_index = (unsigned)index;
  command->shard_count = (unsigned)count;
  return index < count && count <= UINT32_MAX;
}

static bool parse_percent(struct command *command, const char *text) {
  char *end;
  command->has_growth_limit = true;
  command->growth_limit = strtod(text, &end);
  return end != text && (!*end || !strcmp(end, "%")) && command->growth_limit >= 0;
}

/* False if the value is wrong. */
static bool apply_option(struct command *command, const struct option *option, const char *value) {
  void *field = (char *)command + option->field;
  switch (option->kind) {
  case OPTION_SWITCH: *(bool *)field = true; return !value;
  case OPTION_TEXT: *(const char **)field = value; return *value;
  case OPTION_PATH: *(const char **)field = command_path(command, value); return *value;
  case OPTION_SIZE: return parse_size(value, field);
  case OPTION_THREADS: return take_number(&value, &command->threads) && !*value && command->threads;
  case OPTION_SHARD: return parse_shard(command, value);
  case OPTION_FORMAT: return (command->json_diagnostics = !strcmp(value, "json")) || !strcmp(value, "text");
  case OPTION_PERCENT: return parse_percent(command, value);
  case OPTION_ACTION: command->action = (enum action)option->field; return !value;
  }
  return false;
}

static void add_library_flag(struct command *command, const struct dagmill_flag *flag, const char *value) {
  const char *text = command_format(command, "-%s%s%s", flag->name, value ? "=" : "", value ? value : "");
  char message[sizeof command->failure.message];
  if (!dagmill_check_flag(text, message, sizeof message)) command_fail(command, "%s", message);
  word_array *list = flag->help ? &command->flags : &command->ignored_flags;
  array_push(&command->arena, list, text);
}

/* Returns whether it used the next word, which may be NULL, as the value. */
static bool parse_flag(struct command *command, const char *word, const char *next) {
  struct span rest = span_of(word + 1 + (word[1] == '-')), name = span_split(&rest, '=');
  const char *value = rest.data;
  /* -O2 and -j8 */
  if (!value && name.length > 1 && (name.data[0] == 'O' || (name.data[0] == 'j' && name.data[1] <= '9'))) {
    value = name.data + 1;
    name.length = 1;
  }
  size_t index = 0;
  while (flag_at(index) && !span_is(name, flag_at(index)->name)) index++;
  const struct dagmill_flag *flag = flag_at(index);
  if (!flag) {
    /* A target ignores whole families of flags, which are in no list. */
    if (!dagmill_check_flag(word, NULL, 0)) fail_unknown(command, word, name);
    array_push(&command->arena, &command->ignored_flags, word);
    return false;
  }
  bool uses_next = flag->value && !value;
  if (uses_next && !next) command_fail(command, "%s needs a value: %s", word, flag->value);
  if (uses_next) value = next;
  if (index >= COUNT_OF(options))
    add_library_flag(command, flag, value);
  else if (!apply_option(command, &options[index], value))
    command_fail(command, "-%s takes %s, not '%s'", flag->name, flag->value ? flag->value : "no value", value);
  return uses_next;
}

void parse_arguments(struct command *command, const char *const *given, size_t count) {
  word_array words = expand_flag_files(command, given, count);
  if (words.count && !strcmp(words.items[0], "merge")) command->action = ACTION_MERGE;
  if (words.count && !strcmp(words.items[0], "report")) command->action = ACTION_REPORT;
  uint32_t first = command->action != ACTION_COMPILE;
  bool has_flags = true;
  for (uint32_t i = first; i < words.count; i++) {
    const char *word = words.items[i];
    if (!has_flags || word[0] != '-' || !word[1])
      array_push(&command->arena, &command->inputs, word);
    else if (!strcmp(word, "--"))
      has_flags = false;
    else
      i += parse_flag(command, word, i + 1 < words.count ? words.items[i + 1] : NULL);
  }
}
