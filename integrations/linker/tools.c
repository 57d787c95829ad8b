/* Child processes, and ending so that none of them and no temporary file is left. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "integrations/linker/linker.h"

static sigset_t awaited, inherited;
static int received;
static pid_t last_child;

void hold_signals(void) {
  static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
  signal(SIGCHLD, SIG_DFL);
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (size_t i = 0; i < COUNT_OF(fatal); i++) {
    struct sigaction action;
    sigaction(fatal[i], NULL, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited, fatal[i]);
  }
  sigprocmask(SIG_BLOCK, &awaited, &inherited);
  /* So that we can outwait the children of a tool that has died. */
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* This program may itself be on the PATH under the linker's name. */
static bool is_other_program(const char *path) {
  struct stat status, self;
  if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK)) return false;
  return stat("/proc/self/exe", &self) || self.st_dev != status.st_dev || self.st_ino != status.st_ino;
}

static const char *search_path(struct link *link, const char *name) {
  if (strchr(name, '/')) return is_other_program(name) ? name : NULL;
  const char *folders = getenv("PATH");
  for (struct span rest = span_of(folders ? folders : "/usr/bin:/bin"); rest.length;) {
    struct span folder = span_split(&rest, ':');
    const char *path = link_format(link, "%.*s%s/%s", SPAN_ARGUMENTS(folder), folder.length ? "" : ".", name);
    if (is_other_program(path)) return path;
  }
  return NULL;
}

const char *find_tool(struct link *link, const char *variable, const char *name, const char *other_name) {
  const char *chosen = getenv(variable);
  if (chosen && *chosen) name = other_name = chosen;
  const char *path = search_path(link, name);
  if (!path) path = search_path(link, other_name);
  if (!path) link_fail(link, "cannot find '%s'; install it, or name it with %s", name, variable);
  return path;
}

pid_t start_child(struct link *link) {
  fflush(NULL);
  pid_t parent = getpid(), child = fork();
  if (child < 0) fail_system(&link->command.failure, errno, "cannot start a process", NULL);
  if (child) return last_child = child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(1);
  sigprocmask(SIG_SETMASK, &inherited, NULL);
  return 0;
}

static bool redirect(int stream, const char *path) {
  if (!path) return true;
  int file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  return file >= 0 && dup2(file, stream) >= 0;
}

pid_t start_tool(struct link *link, word_array words, const char *output, const char *errors) {
  add_word(link, &words, NULL);
  pid_t child = start_child(link);
  if (child) return child;
  if (redirect(STDOUT_FILENO, output) && redirect(STDERR_FILENO, errors))
    execv(words.items[0], (char *const *)words.items);
  fprintf(stderr, "dagmill-ld: error: cannot run '%s': %s\n", words.items[0], strerror(errno));
  _exit(1);
}

int wait_for_child(struct link *link) {
  for (;;) {
    int status;
    pid_t child = waitpid(-1, &status, WNOHANG);
    if (child < 0) fail_system(&link->command.failure, errno, "cannot wait for a process", NULL);
    if (child == last_child) last_child = 0;
    if (child && WIFEXITED(status)) return WEXITSTATUS(status);
    if (child) {
      fprintf(stderr, "dagmill-ld: error: a step of the link ended by a signal: %s\n", strsignal(WTERMSIG(status)));
      return 1;
    }
    int number = sigwaitinfo(&awaited, NULL);
    if (number < 0 || number == SIGCHLD) continue;
    received = number;
    end_with(link, 1);
  }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

void end_with(struct link *link, int status) {
  enum { OPEN_FOLDERS = 4 };
  /* Only the link has a folder, and it has one child at a time. A distributor's children end with it. */
  if (link->work) {
    if (last_child) kill(last_child, SIGTERM);
    while (wait(NULL) > 0) continue;
    nftw(link->work, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
  }
  command_destroy(&link->command);
  sigprocmask(SIG_SETMASK, &inherited, NULL);
  if (received) raise(received);
  exit(status);
}
