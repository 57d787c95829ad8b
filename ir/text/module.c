#include "ir/make/errors.h"
#include "ir/text/text.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define REFUSE unsupported(arena, "textual IR is not supported; convert it with llvm-as")

void text_open(struct ir_module *module, struct arena *arena) { REFUSE; }
void text_read_module(struct ir_module *module, struct arena *arena) { REFUSE; }
const struct ir_body *text_read_body(const struct ir_module *module, const struct ir_global *function,
                                     struct arena *arena) {
  REFUSE;
}
struct ir_node text_read_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  REFUSE;
}
void text_read_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node, struct arena *arena) {
  REFUSE;
}
