/* Values that no register holds. */
#define KEPT __attribute__((noinline))

volatile int sink = 3;

KEPT void observe(const void *something) { __asm__ volatile("" : : "r"(something) : "memory"); }

KEPT int forgets(int gone) {
  __asm__ volatile("" : : "r"(gone));
  observe(0);
  return sink;
}

KEPT int adds(int a, int b) {
  int sum = a + b;
  observe(0);
  return a * b;
}

KEPT int squares(long count) {
  int row[count];
  for (int i = 0; i < count; i++) row[i] = i * i;
  observe(row);
  return row[1] + count;
}

int main(void) { return forgets(41) + adds(sink + 2, sink + 4) + squares(sink) != 42; }
