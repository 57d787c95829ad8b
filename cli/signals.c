#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "io/ring.h"

enum { RETRY_MILLISECONDS = 5, MOST_RETRIES = 1000 };

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* A handler can reach nothing but globals. */
static struct dagmill_pool *volatile the_pool;
static struct name_guard *the_guard;
static struct jobserver *the_server;
static volatile sig_atomic_t received, retries;

static bool may_die(void) {
  bool has_no_names = !the_pool || dagmill_pool_abandon(the_pool);
  has_no_names &= name_guard_close(the_guard);
  return jobserver_close(the_server) && has_no_names;
}

static void handle(int number, void (*handler)(int)) {
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER}, NULL);
}

static void die(void) {
  handle(received, SIG_DFL);
  raise(received);
}

/* The interrupted thread may itself hold a temporary name, so we return to it and look again on a timer. */
static void on_fatal_signal(int number) {
  int error = errno;
  if (!received) received = number;
  if (may_die() || ++retries > MOST_RETRIES) die();
  handle(SIGALRM, on_fatal_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = RETRY_MILLISECONDS * 1000L}, NULL);
  errno = error;
}

void signals_exit(const char *line) {
  for (unsigned i = 0; i < MOST_RETRIES && !may_die(); i++) poll(NULL, 0, RETRY_MILLISECONDS);
  write_fully(STDERR_FILENO, line, strlen(line), -1);
  _exit(1);
}

/* Reading a mapped file past its end raises SIGBUS, and the read cannot be resumed. */
static void on_bus_error(int number) {
  (void)number;
  signals_exit("dagmill: error: an input was truncated or became unreadable while in use\n");
}

void signals_install(struct name_guard *guard, struct jobserver *server) {
  the_guard = guard;
  the_server = server;
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
    struct sigaction inherited;
    sigaction(fatal_signals[i], NULL, &inherited);
    if (inherited.sa_handler != SIG_IGN) handle(fatal_signals[i], on_fatal_signal);
  }
  handle(SIGBUS, on_bus_error);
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
