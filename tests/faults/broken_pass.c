/* Linked into the clang plugin, in place of a pass. It breaks an invariant in the function `doomed`. */
#include "dag/function.h"
#include "ir/module.h"
#include "machine/layout.h"

void __real_lay_out_blocks(struct machine_code *code);
void __wrap_lay_out_blocks(struct machine_code *code);
void __wrap_lay_out_blocks(struct machine_code *code) {
  ensure(code->arena->failure, !span_is(code->function->global->name, "doomed"));
  __real_lay_out_blocks(code);
}
