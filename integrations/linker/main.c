#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/map.h"
#include "integrations/linker/linker.h"

static const char *in_work(struct link *link, const char *name) { return link_format(link, "%s/%s", link->work, name); }

/* lld runs twice, so a pipe from the shell's <(...) becomes a file under the same descriptor. */
static void keep_pipe(struct link *link, const char *word) {
  const char *path = strstr(word, "/dev/fd/");
  int stream = path ? (int)strtol(path + strlen("/dev/fd/"), NULL, 10) : strstr(word, "/dev/stdin") ? 0 : -1;
  struct stat status;
  if (stream < 0 || fstat(stream, &status) || !S_ISFIFO(status.st_mode)) return;
  if ((fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY) return;
  struct span contents = command_read(&link->command, link_format(link, "/dev/fd/%d", stream));
  int file = memfd_create("input", MFD_CLOEXEC);
  int error = file < 0 || dup2(file, stream) < 0 ? errno : write_fully(file, contents.data, contents.length, 0);
  if (error) fail_system(&link->command.failure, error, "cannot keep", word);
  close(file);
}

static void prepare_work(struct link *link) {
  char self[PATH_MAX];
  if (!realpath("/proc/self/exe", self)) fail_system(&link->command.failure, errno, "cannot read", "/proc/self/exe");
  link->self = link_format(link, "%s", self);
  /* lld's remapping, scripts and indexes cannot hold these. */
  const char *scratch = getenv("TMPDIR");
  if (!scratch || !*scratch || strpbrk(scratch, "=\"\n") || !is_ascii(span_of(scratch))) scratch = "/tmp";
  char *work = (char *)link_format(link, "%s/dagmill-ld-XXXXXX", scratch);
  if (!mkdtemp(work)) fail_system(&link->command.failure, errno, "cannot make a folder in", scratch);
  link->work = work;
  if (mkdir(in_work(link, "lto"), S_IRWXU)) fail_system(&link->command.failure, errno, "cannot write in", work);
}

static word_array users_line(struct link *link) {
  word_array line = {0};
  add_word(link, &line, link->lld);
  array_for_each (word, &link->words) add_word(link, &line, *word);
  return line;
}

/* Of an option that is given twice, lld takes the last. */
static word_array distributed_line(struct link *link, const char *role) {
  word_array line = users_line(link);
  add_word(link, &line, link_format(link, "--thinlto-distributor=%s", link->self));
  add_word(link, &line, link_format(link, "--thinlto-distributor-arg=%s", role));
  add_word(link, &line, link_format(link, "--thinlto-distributor-arg=%s", in_work(link, "lto")));
  add_word(link, &line, "--thinlto-remote-compiler=clang");
  /* Its entries would be taken for those of LLVM's back end, and theirs for ours. */
  add_word(link, &line, "--thinlto-cache-dir=");
  return line;
}

static int run_tool(struct link *link, word_array line, const char *output, const char *errors) {
  start_tool(link, line, output, errors);
  return wait_for_child(link);
}

/* Prints the lines that have not been, as both runs of lld warn of the same things. */
static void relay_messages(struct link *link, const char *path, struct name_map *said) {
  struct span text = command_read(&link->command, path);
  for (struct span rest = text; rest.length;) {
    struct span line = span_split(&rest, '\n');
    if (name_map_get(said, line) == MAP_ABSENT) fprintf(stderr, "%.*s\n", SPAN_ARGUMENTS(line));
  }
  while (text.length) *name_map_at(&link->command.arena, said, span_split(&text, '\n')) = 0;
}

static void add_stand_ins(struct link *link, word_array *line, enum stand_in_purpose purpose) {
  const char *path = in_work(link, "stand-ins");
  struct span trace = command_read(&link->command, in_work(link, "trace"));
  command_write(&link->command, path, make_stand_ins(link, trace, purpose));
  add_word(link, line, link_format(link, "@%s", path));
}

static int optimize(struct link *link) {
  word_array line = distributed_line(link, OPTIMIZE_ROLE);
  add_word(link, &line, link_format(link, "--thinlto-distributor-arg=%u", link->options.jobs));
  const char *own[] = {"--lto-emit-llvm", "--lto-partitions=1", "--trace", "-o", in_work(link, "full.bc")};
  for (size_t i = 0; i < COUNT_OF(own); i++) add_word(link, &line, own[i]);
  int status = run_tool(link, line, in_work(link, "trace"), in_work(link, "first-messages"));
  if (access(in_work(link, "lto/" ASCII_REQUEST), F_OK)) return status;
  add_stand_ins(link, &line, NAME_IN_ASCII);
  return run_tool(link, line, "/dev/null", in_work(link, "first-messages"));
}

static int compile(struct link *link, word_array modules) {
  word_array words = {0};
  add_word(link, &words, "dagmill");
  add_word(link, &words, "--quiet");
  array_for_each (flag, &link->options.flags) add_word(link, &words, *flag);
  array_for_each (module, &modules) add_word(link, &words, *module);
  if (start_child(link)) return wait_for_child(link);
  exit(command_main((int)words.count, words.items));
}

static void stand_in_for_full_lto(struct link *link, word_array *line) {
  add_stand_ins(link, line, MARK_AS_THIN);
  rename_repeats(link, line);
  /* Should full LTO still run, it fails at this pass, which does not exist, before LLVM generates any code. */
  add_word(link, line, "--lto-newpm-passes=dagmill-ld-could-not-replace-an-input");
  add_word(link, line, "--plugin-opt=opt-remarks-filename="); /* the first run has written them */
  if (link->options.forces_full_lto) add_word(link, line, "--lto=thin");
}

static int link_objects(struct link *link, bool has_full_lto, struct name_map *said) {
  word_array line = distributed_line(link, SUPPLY_ROLE);
  if (has_full_lto) stand_in_for_full_lto(link, &line);
  /* lld puts the files of its jobs beside the output, and a device has no such place. */
  struct stat status;
  const char *output = link->options.output;
  const char *stand_in =
      output && !stat(output, &status) && !S_ISREG(status.st_mode) ? stand_in_for(link, output) : NULL;
  if (stand_in) add_word(link, &line, link_format(link, "--output=%s", stand_in));
  const char *messages = said->count ? in_work(link, "last-messages") : NULL;
  int result = run_tool(link, line, NULL, messages);
  if (messages) relay_messages(link, messages, said);
  restore_depfile(link);
  if (!result && stand_in) command_write(&link->command, output, command_read(&link->command, stand_in));
  return result;
}

static int run_link(struct link *link) {
  array_for_each (word, &link->words) keep_pipe(link, *word);
  read_link_options(link);
  link->lld = find_tool(link, "DAGMILL_LLD", "ld.lld-22", "ld.lld");
  if (link->options.own_back_end)
    fprintf(stderr, "dagmill-ld: warning: with %s, LLVM generates the code\n", link->options.own_back_end);
  if (link->options.stop || link->options.own_back_end) return run_tool(link, users_line(link), NULL, NULL);

  prepare_work(link);
  int status = optimize(link);
  bool has_full_lto = !rename(in_work(link, "full.bc"), in_work(link, "lto/00000000-full.bc"));
  word_array modules = files_in(link, in_work(link, "lto"), ".bc");
  if (!status && !modules.count) return run_tool(link, users_line(link), NULL, NULL);
  struct name_map said = {0};
  relay_messages(link, in_work(link, "first-messages"), &said);
  if (!status) status = compile(link, modules);
  return status ? status : link_objects(link, has_full_lto, &said);
}

static int run_role(struct link *link, int count, char **words) {
  if (count == 5 && !strcmp(words[1], OPTIMIZE_ROLE))
    return optimize_jobs(link, words[2], (unsigned)strtoul(words[3], NULL, 10), words[4]);
  if (count == 4 && !strcmp(words[1], SUPPLY_ROLE)) return supply_objects(link, words[2], words[3]);
  /* HIP calls the multi-linker `lld`, which takes its flavor first. */
  for (int i = count > 2 && !strcmp(words[1], "-flavor") ? 3 : 1; i < count; i++)
    add_word(link, &link->words, words[i]);
  return run_link(link);
}

int main(int count, char **words) {
  static struct name_guard guard;
  static struct link link;
  command_init(&link.command, &guard, stdout, stderr);
  hold_signals();
  if (!setjmp(link.command.failure.jump)) end_with(&link, run_role(&link, count, words));
  fprintf(stderr, "dagmill-ld: error: %s\n", link.command.failure.message);
  end_with(&link, 1);
}
