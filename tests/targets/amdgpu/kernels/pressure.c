/* More live values than there are registers, and branches over more code than they can reach. */
#include "case.h"

#define TEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8) F(p##9)
#define HUNDRED(F, p) \
  TEN(F, p##0)        \
  TEN(F, p##1) TEN(F, p##2) TEN(F, p##3) TEN(F, p##4) TEN(F, p##5) TEN(F, p##6) TEN(F, p##7) TEN(F, p##8) TEN(F, p##9)
#define ALL(F) HUNDRED(F, 1) HUNDRED(F, 2)

#define VECTOR(i) u32 v##i = table[(id + i) % 256];
#define SCALAR(i) u32 s##i = n * i + (n >> i % 9);
#define STEP_VECTOR(i) sum = sum * 3 + (v##i ^= sum >> i % 5);
#define STEP_SCALAR(i) shared = shared * 5 + (s##i += shared >> i % 3);
#define STEP_SOME(i) \
  if (sum & 1 << i % 7) sum += table[(v##i += sum) % 256];

static NOINLINE u32 mix(u32 x) { return x * 0x9e3779b9 >> 3; }

static inline __attribute__((always_inline)) u32 churn(u32 id, u32 n, const GLOBAL u32 *table, int calls) {
  u32 sum = id, shared = n;
  ALL(VECTOR) ALL(SCALAR) for (u32 round = 0; round < n % 2 + 2; round++) {
    ALL(STEP_VECTOR) TEN(STEP_SOME, 15) if (calls) sum = mix(sum);
    ALL(STEP_SCALAR)
  }
  return sum + shared;
}

NOINLINE u32 churn_apart(u32 id, const GLOBAL u32 *table) {
#ifdef __AMDGPU__
  return churn(id, __builtin_amdgcn_readfirstlane(table[0]), table, 1);
#else
  return churn(id, table[0], table, 1);
#endif
}

CASE(spills) { return churn(id, n, table, 0); }
CASE(spills_across_calls) { return churn(id, n, table, 1); }
CASE(spills_in_a_callee) { return id % 5 ? churn_apart(id, table) + table[id] : n; }

#ifdef __AMDGPU__
#define GULF() \
  __asm__ volatile("s_branch 1f\n.fill 20000, 4, 0xbf800000\n1: s_branch 2f\n.fill 20000, 4, 0xbf800000\n2:")
#else
#define GULF()
#endif

NOINLINE u32 far_loop(u32 x, u32 rounds) {
  for (; rounds; rounds--) {
    if (x & 4) {
      GULF();
      x += rounds;
    }
    x = x * 7 + 1;
  }
  return x;
}

CASE(long_branches) {
  if (n % 2) GULF();
  return far_loop(table[id], id % 6);
}

typedef u32 sixteen __attribute__((vector_size(64)));
CASE(indexed) {
  sixteen lanes, shared;
  for (u32 i = 0; i < 16; i++) lanes[i] = table[id + i], shared[i] = table[i];
  lanes[n % 16] = id, lanes[id % 16] += 3, shared[n / 16 % 16] = n;
  return lanes[n / 4 % 16] + lanes[table[id] % 16] * shared[n / 2 % 16] + shared[id % 16];
}

/* Each lane has a resource and a scalar offset of its own. */
CASE(divergent_buffers) {
#ifdef __AMDGPU__
  __amdgpu_buffer_rsrc_t words = __builtin_amdgcn_make_buffer_rsrc((void *)(table + id % 3), 0, 900, 0x31027000);
  return __builtin_amdgcn_raw_buffer_load_b32(words, 4 * id, 4 * (id / 32), 0);
#else
  return table[id % 3 + id + id / 32];
#endif
}
