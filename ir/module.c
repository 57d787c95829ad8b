#include "ir/module.h"

const struct ir_global *ir_find_global(const struct ir_module *module, struct span name) {
  uint32_t index = name_map_get(&module->global_names, name);
  return index == MAP_ABSENT ? NULL : &module->globals[index];
}

struct ir_named_metadata ir_find_named_metadata(const struct ir_module *module, struct span name) {
  for (uint32_t i = 0; i < module->named_metadata_count; i++)
    if (span_equal(module->named_metadata[i].name, name)) return module->named_metadata[i];
  return (struct ir_named_metadata){.name = name};
}

struct ir_node ir_module_flag(const struct ir_module *module, struct span name) {
  for (uint32_t i = 0; i < module->flag_count; i++)
    if (span_equal(module->flags[i].name, name)) return module->flags[i].value;
  return (struct ir_node){0};
}

ir_metadata ir_attachment(struct ir_attachments attachments, struct span name) {
  for (uint32_t i = 0; i < attachments.count; i++)
    if (span_equal(attachments.items[i].name, name)) return attachments.items[i].node;
  return 0;
}
