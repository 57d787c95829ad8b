#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "io/system.h"

enum { RETRY_MILLISECONDS = 5, MOST_RETRIES = 1000 };

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const int crash_signals[] = {SIGSEGV, SIGILL, SIGFPE, SIGABRT};

/* A handler can reach nothing but globals. */
static struct dagmill_pool *volatile the_pool;
static struct name_guard *the_guard;
static struct jobserver *the_server;
static volatile sig_atomic_t received, retries;
static size_t page_size;

static bool may_die(void) {
  bool has_no_names = !the_pool || dagmill_pool_abandon(the_pool);
  has_no_names &= name_guard_close(the_guard);
  return jobserver_close(the_server) && has_no_names;
}

static void handle(int number, void (*handler)(int)) {
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER}, NULL);
}

static void say(const char *text) { write_fully(STDERR_FILENO, text, strlen(text), -1); }

static void die(void) {
  if (received == SIGBUS) {
    say("dagmill: error: an input was truncated or became unreadable while in use\n");
    _exit(1);
  }
  handle(received, SIG_DFL);
  raise(received);
}

/* The interrupted thread may itself hold a temporary name, so we return to it and look again on a timer. */
static void on_fatal_signal(int number) {
  int error = errno;
  if (!received) received = number;
  /* Bus errors come by the thousand, one for each page, and measure no time. */
  if (may_die() || (number != SIGBUS && ++retries > MOST_RETRIES)) die();
  handle(SIGALRM, on_fatal_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = RETRY_MILLISECONDS * 1000L}, NULL);
  errno = error;
}

static void wait_for_other_threads(void) {
  for (unsigned i = 0; i < MOST_RETRIES && !may_die(); i++) poll(NULL, 0, RETRY_MILLISECONDS);
}

void signals_exit(const char *line) {
  wait_for_other_threads();
  say(line);
  _exit(1);
}

/* The signal is raised again, for the sake of a core file. */
static void on_crash(int number) {
  struct dagmill_activity activity = {0};
  handle(number, SIG_DFL);
  say("dagmill: error: ");
  if (the_pool && dagmill_pool_activity(the_pool, &activity)) {
    say(activity.file);
    say(activity.symbol_length ? ": '" : "");
    write_fully(STDERR_FILENO, activity.symbol, activity.symbol_length, -1);
    say(activity.symbol_length ? "': " : ": ");
  }
  say("internal error");
  if (activity.phase && *activity.phase) {
    say(" in phase '");
    say(activity.phase);
    say("'");
  }
  say(": a crash\nThis is a bug in dagmill.");
  say(activity.symbol_length ? " To save a reproducer, cut that symbol out with llvm-extract.\n" : "\n");
  wait_for_other_threads();
  raise(number);
}

/* A signal that is ignored stays so, and a sanitizer keeps its own handler. */
static void handle_unless_taken(const int *numbers, size_t count, void (*handler)(int)) {
  for (size_t i = 0; i < count; i++) {
    struct sigaction inherited;
    sigaction(numbers[i], NULL, &inherited);
    if (inherited.sa_handler == SIG_DFL) handle(numbers[i], handler);
  }
}

/* Reading a mapped file past its end raises SIGBUS. If a temporary name has to go first, the reader gets zeros, on
 * which its job, cancelled by now, runs to its end. */
static void on_bus_error(int number, siginfo_t *fault, void *context) {
  (void)context;
  on_fatal_signal(number);
  char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_size;
  if (mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) die();
}

void signals_install(struct name_guard *guard, struct jobserver *server) {
  the_guard = guard;
  the_server = server;
  handle_unless_taken(fatal_signals, COUNT_OF(fatal_signals), on_fatal_signal);
  handle_unless_taken(crash_signals, COUNT_OF(crash_signals), on_crash);
  page_size = (size_t)sysconf(_SC_PAGESIZE);
  sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, NULL);
  /* The failing write then returns an error, which we can report. */
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);
}

void signals_watch(struct dagmill_pool *pool) { the_pool = pool; }

void signals_finish(void) {
  the_pool = NULL;
  if (!received) return;
  while (!may_die()) poll(NULL, 0, RETRY_MILLISECONDS);
  die();
}
