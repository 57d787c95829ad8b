#include "targets/amdgpu/options.h"

#include "ir/module.h"

#define OPTION_STRUCT struct amdgpu_options
#include "object/option_rows.h"

static const struct option_row rows[] = {
#include "targets/amdgpu/options.def"
};

static void read_module(void *own, const struct ir_module *module) {
  enum { VERSION_SCALE = 100 };
  struct amdgpu_options *options = own;
  for (uint32_t i = 0; i < module->flag_count; i++) {
    struct span name = module->flags[i].name;
    span_split(&name, '_'); /* a vendor's prefix, which has changed over time */
    if (span_is(name, "code_object_version"))
      options->code_object_version = min_u64(ir_node_bits(module->flags[i].value, 0) / VERSION_SCALE, UINT32_MAX);
  }
}

const struct option_table amdgpu_option_table = {rows, COUNT_OF(rows), sizeof(struct amdgpu_options), read_module};
