// cflags: -fstack-protector-strong
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern unsigned long __stack_chk_guard;

static void aborted(int number) {
  puts(number == SIGABRT ? "caught" : "another signal");
  fflush(stdout);
  _exit(0);
}

/* Overruns its buffer until it has changed one copy of the guard. */
__attribute__((noinline)) static void overrun(volatile unsigned long *words) {
  while (*words != __stack_chk_guard) words++;
  *words ^= 0x100;
}

__attribute__((noinline)) static int victim(int overruns) {
  unsigned long words[4] = {0};
  if (overruns) overrun(words);
  return (int)strlen((char *)words);
}

int main(void) {
  static volatile int no = 0;
  signal(SIGABRT, aborted);
  close(STDERR_FILENO);
  printf("intact %d\n", victim(no));
  printf("missed %d\n", victim(!no));
}
