/* The opcodes that code computes from the order of the rows. The tables' macros keep the other lane sizes, and singles
 * and doubles, together. */
#include "machine/row_order.h"

#include "targets/mips/machine/instructions.h"

#define OPCODE(NAME) MIPS_##NAME

/* mips_opposite_branch */
#define OPPOSITES(A, B)                                                                                             \
  TWO(A, B);                                                                                                        \
  _Static_assert((MIPS_##A - MIPS_BEQ) % 2 == 0 && MIPS_##B < MIPS_B, #A " is no conditional branch that starts a " \
                                                                         "pair")
OPPOSITES(BEQ, BNE);
OPPOSITES(BLEZ, BGTZ);
OPPOSITES(BLTZ, BGEZ);
OPPOSITES(BC1F, BC1T);
OPPOSITES(BC1EQZ, BC1NEZ);
OPPOSITES(BEQC, BNEC);
OPPOSITES(BLEZC, BGTZC);
OPPOSITES(BLTZC, BGEZC);
OPPOSITES(BEQZC, BNEZC);
OPPOSITES(BLTC, BGEC);
OPPOSITES(BLTUC, BGEUC);
OPPOSITES(BBIT0, BBIT1);
OPPOSITES(BBIT032, BBIT132);
OPPOSITES(BZ_V, BNZ_V);
OPPOSITES(BZ_B, BNZ_B);
OPPOSITES(BZ_H, BNZ_H);
OPPOSITES(BZ_W, BNZ_W);
OPPOSITES(BZ_D, BNZ_D);
TWO(BNZ_D, B);

/* mips_is_integer_branch */
TWO(BNE, BLEZ);
TWO(BGTZ, BLTZ);

/* The second adds 32 to an amount or a position. */
TWO(DSLL, DSLL32);
TWO(DSRL, DSRL32);
TWO(DSRA, DSRA32);
TWO(DROTR, DROTR32);
TWO(CINS, CINS32);
TWO(EXTS, EXTS32);

/* Comparisons of floats, by the code of their condition. */
#define CONDITION(code, OLD, NEW)        \
  APART(C_F_S, C_##OLD##_S, 2 * (code)); \
  APART(CMP_AF_S, CMP_##NEW##_S, 2 * (code))
CONDITION(1, UN, UN);
CONDITION(2, EQ, EQ);
CONDITION(3, UEQ, UEQ);
CONDITION(4, OLT, LT);
CONDITION(5, ULT, ULT);
CONDITION(6, OLE, LE);
CONDITION(7, ULE, ULE);
CONDITION(8, SF, SAF);
CONDITION(9, NGLE, SUN);
CONDITION(10, SEQ, SEQ);
CONDITION(11, NGL, SUEQ);
CONDITION(12, LT, SLT);
CONDITION(13, NGE, SULT);
CONDITION(14, LE, SLE);
CONDITION(15, NGT, SULE);

THREE(CMPU_EQ_QB, CMPU_LT_QB, CMPU_LE_QB);
THREE(CMP_EQ_PH, CMP_LT_PH, CMP_LE_PH);

/* By the size of a lane. */
#define LANES(NAME) FOUR(NAME##_B, NAME##_H, NAME##_W, NAME##_D)
LANES(SPLATI);
LANES(COPY_S);
LANES(INSERT);
LANES(INSVE);
LANES(LD);
LANES(ST);
THREE(COPY_U_B, COPY_U_H, COPY_U_W);
THREE(SHF_B, SHF_H, SHF_W);

/* Ranges that hazards go by. */
FOUR(MFC1, DMFC1, MFHC1, MTC1);
FOUR(MTC1, DMTC1, MTHC1, CFC1);
TWO(CFC1, CTC1);
APART(MFC2, MTHC2, 7);
FOUR(MFC0, DMFC0, MTC0, DMTC0);
APART(MUL, MTLO, 16);
