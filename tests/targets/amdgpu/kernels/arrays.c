/* Private arrays, all of which fit in registers. */
#include "case.h"

CASE(histogram) {
  u32 bins[8] = {0};
  for (u32 i = 0; i < n % 16 + id % 4; i++) bins[table[id + i] % 8] += i + 1;
  return bins[id % 8] * 1000 + bins[n % 8] + bins[3];
}

CASE(shared_index) {
  u32 row[13];
#pragma nounroll
  for (u32 i = 0; i < 13; i++) row[i] = table[id + i];
#pragma nounroll
  for (u32 i = 1; i < 13; i++) row[i] += row[i - 1] >> 1;
  return row[n % 13] ^ row[12];
}

CASE(stores_on_some_paths) {
  u32 few[3] = {1, 2, 3};
  if (id & 1) few[n % 3] = table[id];
  if (table[id] & 2)
    few[id % 3] += 5;
  else if (n & 1)
    few[table[id + 1] % 3] ^= n;
  return few[0] + 3 * few[1] + 7 * few[2];
}

CASE(insertion_sort) {
  u32 keys[10];
  for (u32 i = 0; i < 10; i++) keys[i] = table[id + i];
  for (u32 i = 1; i < 4 + id % 7; i++) {
    u32 key = keys[i], at = i;
    for (; at && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
    keys[at] = key;
  }
  return keys[id % 10] - keys[1];
}

CASE(bytes_by_pointer) {
  unsigned char digits[12] = {0}, *end = digits;
  for (u32 rest = table[id] >> id % 32; rest; rest /= 10) *end++ = rest % 10;
  u32 sum = 0;
  while (end != digits) sum = sum * 7 + *--end;
  return sum;
}

CASE(mixed_sizes) {
  u64 wide[4] = {n, id};
  short narrow[2] = {-1, 2};
  for (u32 i = 0; i < id % 6; i++) {
    wide[table[i] % 4] += (u64)table[id] * narrow[i % 2];
    narrow[table[id + i] % 2] -= 3;
  }
  return wide[id % 4] >> 17;
}

/* Lanes leave the loop at different times, with contents that all agreed on until then. */
CASE(agreed_until_exit) {
  u32 ring[4] = {n, 1, 2, 3};
  for (u32 i = 0; i < 9; i++) {
    ring[i % 4] += ring[(i + n) % 4];
    if (i == id % 11) break;
  }
  return ring[n % 4] + ring[2];
}
