/* Each thread gets its own copy through libgcc's records. */
// targets: o32 n64be
// flags: -emulated-tls
// cflags: -g
#include <pthread.h>
#include <stdio.h>

int shared = 3;
__thread int counted = 5, *pointer = &shared;
static __thread _Alignas(64) char zeros[100];

static void *work(void *result) {
  counted += *pointer + zeros[99]++;
  *(int *)result = counted + (int)((unsigned long)zeros % 64);
  return 0;
}

int main(void) {
  int first, second, third;
  pthread_t thread;
  work(&first);
  work(&second);
  pthread_create(&thread, 0, work, &third);
  pthread_join(thread, 0);
  printf("%d %d %d\n", first, second, third);
}
