/* Static assertions for the opcodes that a target computes from the order of its rows. The file that includes this
 * defines OPCODE(NAME). */
#pragma once

#define APART(FIRST, LATER, distance) \
  _Static_assert(OPCODE(LATER) - OPCODE(FIRST) == (distance), #LATER " is out of place after " #FIRST)
#define TWO(A, B) APART(A, B, 1)
#define THREE(A, B, C) \
  TWO(A, B);           \
  TWO(B, C)
#define FOUR(A, B, C, D) \
  THREE(A, B, C);        \
  TWO(C, D)
