// flags: -O2
// flags: -function-sections -data-sections
#include <stdio.h>

struct node {
  char tag;
  struct node *next;
  long long wide;
  short parts[3];
  double ratio;
};

extern struct node second;
struct node first = {'a', &second, -5000000000, {1, -2, 3}, 0.5};
struct node second = {'b', &first, 7, {0, 0, 9}, -2.25};
const char *const words[] = {"zero", "one", "one" + 1, "zero"};
short *inner = &second.parts[2];
struct {
  int head, gap[5000], tail;
  const char *name;
} sparse = {11, {0}, 22, "sparse"};
const int wide_text[] = {'h', 'i', 0};
_Alignas(256) char aligned = 1;
int untouched[100];

int main(void) {
  for (struct node *volatile node = &first;; node = node->next) {
    printf("%c %lld %d %d %d %g\n", node->tag, node->wide, node->parts[0], node->parts[1], node->parts[2], node->ratio);
    if (node == &second) break;
  }
  for (volatile int i = 0; i < 4; i++) puts(words[i]);
  char *volatile address = &aligned;
  printf("%d %d %d %d %s\n", *inner, sparse.head, sparse.gap[4999], sparse.tail, sparse.name);
  printf("%ls %d %d\n", wide_text, (int)((unsigned long)address % 256), untouched[99]);
  return 0;
}
