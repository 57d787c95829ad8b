#include "ir/opcode.h"

#include "base/bits.h"

const char *ir_opcode_name(enum ir_opcode opcode) {
  /* clang-format off */
  static const char *const names[IR_OPCODE_COUNT] = {
      "argument", "ret", "br", "switch", "indirectbr", "resume", "unreachable", "invoke", "callbr", "call", "add",
      "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub", "fmul",
      "fdiv", "frem", "fneg", "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext",
      "ptrtoint", "inttoptr", "bitcast", "addrspacecast", "icmp", "fcmp", "select", "freeze", "phi", "getelementptr",
      "alloca", "load", "store", "atomicrmw", "cmpxchg", "fence", "va_arg", "extractelement", "insertelement",
      "shufflevector", "extractvalue", "insertvalue", "landingpad"};
  /* clang-format on */
  return names[opcode];
}

const char *ir_predicate_name(enum ir_predicate predicate) {
  static const char *const floats[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                       "uno",   "ueq", "ugt", "uge", "ult", "ule", "une", "true"};
  static const char *const integers[] = {"eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"};
  if (predicate <= IR_FCMP_TRUE) return floats[predicate];
  return predicate >= IR_ICMP_EQ && predicate <= IR_ICMP_SLE ? integers[predicate - IR_ICMP_EQ] : NULL;
}

const char *ir_rmw_name(enum ir_rmw_operation operation) {
  static const char *const names[IR_RMW_COUNT] = {
      "xchg", "add",  "sub",  "and",  "nand",      "or",        "xor",       "max",      "min",      "umax",    "umin",
      "fadd", "fsub", "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"};
  return names[operation];
}
