#include "sched/stack.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STACK_SIZE = 4 << 20, LEAST_ROOM = STACK_SIZE / 2 };

bool start_thread(pthread_t *thread, void *(*function)(void *argument), void *argument) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  const int faults[] = {SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGPROF};
  for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  bool is_started = pthread_create(thread, &attributes, function, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return is_started;
}

/* The bytes left below `here`; 0 if that is not on the thread's own stack, as in a coroutine. */
static size_t room_below(uintptr_t here) {
  uintptr_t top, size;
  if (gettid() == getpid()) {
    /* For the first thread, glibc would read /proc. The program's name is at the top of its stack. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit)) return 0;
    top = getauxval(AT_EXECFN);
    size = min_u64(limit.rlim_cur, 1 << 30);
  } else {
    pthread_attr_t attributes;
    void *bottom;
    if (pthread_getattr_np(pthread_self(), &attributes)) return 0;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    top = (uintptr_t)bottom + size;
  }
  return top - here < size ? size - (top - here) : 0;
}

bool call_with_room(void *(*function)(void *argument), void *argument) {
  pthread_t thread;
  if (room_below((uintptr_t)__builtin_frame_address(0)) >= LEAST_ROOM) {
    function(argument);
    return true;
  }
  return start_thread(&thread, function, argument) && !pthread_join(thread, NULL);
}
