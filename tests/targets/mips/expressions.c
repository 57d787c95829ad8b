/* Runs each function that support/expressions.py made on seeded inputs, and prints a digest of its results. Lanes are
 * written and read as numbers, so the output does not depend on the byte order. */
#include <stdio.h>
#include <string.h>

typedef unsigned long long bits;

struct lanes {
  int bytes, is_float;
};

extern const int case_count;
extern const struct {
  void (*run)(void *a, void *b, void *c, void *out);
  struct lanes input, output;
} cases[];

union vector {
  unsigned char bytes[16];
  unsigned short halves[8];
  unsigned words[4];
  bits wide[2];
  float singles[4];
  double doubles[2];
} __attribute__((aligned(16)));

static bits seed;

static bits next(void) {
  seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
  return seed ^ seed >> 32;
}

/* Small numbers come often, so that compares find equal lanes. Floats are eighths, so most arithmetic is exact. */
static void set_lane(union vector *vector, struct lanes format, int lane) {
  bits top = 1ULL << (8 * format.bytes - 1), choice = next() % 4;
  bits value = choice == 0 ? top - next() % 2 : choice == 1 ? next() % 7 - 3 : next();
  double number = ((int)(next() % (choice ? 4001 : 3)) - 2000 + 0.5) / 8;
  switch (format.bytes + format.is_float) {
  case 1: vector->bytes[lane] = value; break;
  case 2: vector->halves[lane] = value; break;
  case 4: vector->words[lane] = value; break;
  case 5: vector->singles[lane] = number; break;
  case 8: vector->wide[lane] = value; break;
  default: vector->doubles[lane] = number;
  }
}

static bits lane_of(const union vector *vector, int bytes, int lane) {
  if (bytes <= 2) return bytes == 1 ? vector->bytes[lane] : vector->halves[lane];
  return bytes == 4 ? vector->words[lane] : vector->wide[lane];
}

int main(void) {
  for (int i = 0; i < case_count; i++) {
    bits digest = seed = 1;
    for (int round = 0; round < 30; round++) {
      union vector in[3], out = {{0}};
      for (int j = 0; j < 3 * 16 / cases[i].input.bytes; j++) set_lane(&in[j % 3], cases[i].input, j / 3);
      cases[i].run(&in[0], &in[1], &in[2], &out);
      for (int lane = 0; lane < 16 / cases[i].output.bytes; lane++)
        digest = (digest ^ digest >> 31 ^ lane_of(&out, cases[i].output.bytes, lane)) * 1099511628211ULL;
    }
    printf("%llx\n", digest);
  }
}
