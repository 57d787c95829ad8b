#include <stdio.h>
#include <string.h>

static char *volatile places[4];
static volatile int rounds = 2;

__attribute__((noinline)) static void fill(int index, char *buffer, size_t size) {
  places[index] = memset(buffer, 'a' + index, size);
}

int main(void) {
  char outer[100];
  fill(0, outer, sizeof outer);
  for (int i = 0; i < rounds; i++) {
    {
      char first[3000];
      fill(1, first, sizeof first);
    }
    _Alignas(64) char second[200];
    fill(2, second, sizeof second);
    {
      char third[500];
      fill(3, third, sizeof third);
      printf("%c%c%c\n", outer[99], second[0], third[0]);
    }
  }
  printf("shared %d, aligned %d\n", places[1] == places[2] || places[1] == places[3], (size_t)places[2] % 64 == 0);
}
