// cflags: -fcommon
#include <stdio.h>

int table[3] = {4, 5, 6};
extern int other_name[3] __attribute__((alias("table")));
extern int third_name[3] __attribute__((weak, alias("other_name")));
static int twice(int value) { return 2 * value; }
int doubled(int) __attribute__((weak, alias("twice")));
extern int absent __attribute__((weak));
int tentative;
__thread int counter = 40, zeroed;
__attribute__((section("plugins"), used)) static int plugin_a = 100, plugin_b = 23;
extern int __start_plugins[], __stop_plugins[];

int main(void) {
  int sum = 0;
  for (int *plugin = __start_plugins; plugin < __stop_plugins; plugin++) sum += *plugin;
  printf("%d %d %d %d\n", other_name[1], third_name[2], doubled(21), &absent == NULL);
  printf("%d %d %d %d\n", tentative, counter + 2, zeroed, sum);
  return 0;
}
