/* A line that a test stops at ends with a comment that names it. */
struct point {
  short x, y;
  unsigned wide : 3, tall : 9;
  struct point *next;
};
enum colour { RED = -1, GREEN = 7 };
typedef union {
  int whole;
  unsigned char bytes[2][2];
} word;

struct point origin = {3, -4, 5, 300, &origin};
const char greeting[] = "hello";
word ones = {0x01010101};
_Thread_local int per_thread = 77;
volatile long long seed = 0x123456789;
volatile int sink, rounds = 6;
const void *volatile seen, *volatile escaped;

__attribute__((noinline, weak)) void observe(const void *something) {
  seen = something; // leaf
}

static inline __attribute__((always_inline)) int twice(int half) {
  observe(greeting + sink); // inlined
  return half * 2;
}

__attribute__((noinline, weak)) long long middle(long long big, signed char small, enum colour colour, double ratio) {
  static int calls = 41;
  int table[3] = {10, 20, 30 + sink};
  escaped = table;
  calls++;
  int total = twice(small + 1); // middle
  for (int i = 0; i < rounds; i++) {
    observe(table); // loop
    total += i * sink + 1;
  }
  return big + total + colour + (ratio > sink) + small + calls + per_thread;
}

int main(void) {
  int start = sink + 5;
  long long result = middle(seed, -9 + sink, GREEN + sink, 2.5F + sink); // main
  observe(&ones);
  return result == start;
}
