/* The runtime's part: buffers, kernel arguments and the dispatch packet. */
#include "launch.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  DYNAMIC_STACK = 16 << 10,
  USUAL_LDS = 64 << 10,
  LARGER_LDS = 160 << 10,
  WORKGROUP_LIMIT = 1024,
  QUEUE_SIZE = 256
};

struct dispatch_packet {
  uint16_t header, dimensions, workgroup[3], reserved;
  uint32_t grid[3], scratch_size, lds_size;
  uint64_t descriptor, kernarg, more_reserved, completion_signal;
};

static uint64_t number(const json_t *item, uint64_t otherwise) {
  if (!item) return otherwise;
  if (!json_is_integer(item) || json_integer_value(item) < 0 || json_integer_value(item) > UINT32_MAX)
    fail("a launch's sizes must be numbers from 0 to %u", UINT32_MAX);
  return (uint64_t)json_integer_value(item);
}

static void read_shape(struct dispatch *dispatch, const json_t *request) {
  const msgpack_object *metadata = dispatch->kernel.metadata;
  dispatch->dimensions = json_array_size(json_object_get(request, "grid"));
  if (dispatch->dimensions < 1 || dispatch->dimensions > 3) fail("a grid has one to three dimensions");
  uint64_t items = 1, limit = least((int64_t)metadata_number(metadata, ".max_flat_workgroup_size"), WORKGROUP_LIMIT);
  for (int i = 0; i < 3; i++) {
    dispatch->grid[i] = number(json_array_get(json_object_get(request, "grid"), i), 1);
    dispatch->workgroup[i] = number(json_array_get(json_object_get(request, "workgroup"), i), 1);
    dispatch->offset[i] = number(json_array_get(json_object_get(request, "offset"), i), 0);
    if (!dispatch->workgroup[i] || dispatch->grid[i] % dispatch->workgroup[i])
      fail("the grid must be a multiple of the workgroup");
    items *= dispatch->workgroup[i];
    if (items > limit) fail("kernel '%s' takes at most %" PRIu64 " work-items a group", dispatch->kernel.name, limit);
  }
}

static uint8_t hex_digit(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  if ((digit | 32) < 'a' || (digit | 32) > 'f') fail("an argument's bytes must be pairs of hexadecimal digits");
  return (digit | 32) - 'a' + 10;
}

static void read_hex(uint8_t *bytes, const char *text) {
  for (; *text; text += 2) *bytes++ = hex_digit(text[0]) << 4 | hex_digit(text[1]);
}

static void pass_explicit(struct dispatch *dispatch, const msgpack_object *parameter, const json_t *argument,
                          uint8_t *slot) {
  const char *value = json_string_value(json_object_get(argument, "value"));
  const char *buffer = json_string_value(json_object_get(argument, "buffer"));
  uint64_t size = metadata_number(parameter, ".size"), address;
  if (value) {
    if (strlen(value) > 2 * size) fail("a value of %zu bytes is passed for one of %" PRIu64, strlen(value) / 2, size);
    read_hex(slot, value);
    return;
  }
  if (buffer) {
    struct region *region = memory_add(&dispatch->memory, "a buffer", strlen(buffer) / 2, true);
    read_hex(region->bytes, buffer);
    address = region->address;
  } else if (json_object_get(argument, "lds")) {
    address = align_up(dispatch->lds_size, most((int64_t)metadata_number(parameter, ".pointee_align"), 1));
    dispatch->lds_size = address + number(json_object_get(argument, "lds"), 0);
  } else {
    fail("an argument must be a value, a buffer or lds");
  }
  if (size != (buffer ? 8 : 4)) fail("a pointer is passed for an argument of %" PRIu64 " bytes", size);
  memcpy(slot, &address, size);
}

static uint64_t hidden_value(const struct dispatch *dispatch, const char *kind) {
  unsigned axis = (unsigned)(kind[strlen(kind) - 1] - 'x') % 3;
  if (matches("hidden_block_count_?", kind)) return dispatch->grid[axis] / dispatch->workgroup[axis];
  if (matches("hidden_group_size_?", kind)) return dispatch->workgroup[axis];
  if (matches("hidden_global_offset_?", kind)) return dispatch->offset[axis];
  if (matches("hidden_grid_dims", kind)) return dispatch->dimensions;
  if (matches("hidden_dynamic_lds_size", kind)) return dispatch->lds_size - dispatch->kernel.descriptor.lds_size;
  if (matches("hidden_shared_base", kind)) return SHARED_APERTURE >> 32;
  if (matches("hidden_private_base", kind)) return PRIVATE_APERTURE >> 32;
  return matches("hidden_queue_ptr", kind) ? dispatch->queue_address : 0;
}

static void pass_arguments(struct dispatch *dispatch, const json_t *arguments, const struct region *kernarg) {
  msgpack_object_array parameters = metadata_array(dispatch->kernel.metadata, ".args");
  size_t passed = 0, given = json_array_size(arguments);
  for (uint32_t i = 0; i < parameters.size; i++) {
    const msgpack_object *parameter = &parameters.ptr[i], *text = metadata_member(parameter, ".value_kind");
    uint64_t offset = metadata_number(parameter, ".offset"), size = metadata_number(parameter, ".size");
    if (offset > kernarg->size || size > kernarg->size - offset) fail("argument %u is outside the kernarg segment", i);
    if (!text || text->type != MSGPACK_OBJECT_STR) fail("argument %u has no .value_kind", i);
    char kind[64];
    snprintf(kind, sizeof kind, "%.*s", (int)text->via.str.size, text->via.str.ptr);
    if (matches("hidden_*", kind)) {
      uint64_t value = hidden_value(dispatch, kind);
      memcpy(kernarg->bytes + offset, &value, size < sizeof value ? size : sizeof value);
    } else if (passed++ < given) {
      pass_explicit(dispatch, parameter, json_array_get(arguments, passed - 1), kernarg->bytes + offset);
    }
  }
  if (passed != given) fail("kernel '%s' takes %zu arguments, not %zu", dispatch->kernel.name, passed, given);
}

static void fill_packet(const struct dispatch *dispatch, uint8_t *bytes) {
  struct dispatch_packet packet = {
      .header = 2, /* a kernel dispatch */
      .dimensions = dispatch->dimensions,
      .workgroup = {dispatch->workgroup[0], dispatch->workgroup[1], dispatch->workgroup[2]},
      .grid = {dispatch->grid[0], dispatch->grid[1], dispatch->grid[2]},
      .scratch_size = dispatch->scratch_size,
      .lds_size = dispatch->lds_size,
      .descriptor = dispatch->object->load_address + dispatch->kernel.address,
      .kernarg = dispatch->kernarg_address,
  };
  memcpy(bytes, &packet, sizeof packet);
}

/* Returns the index of the first buffer's region. The other buffers follow it. */
static unsigned prepare(struct dispatch *dispatch, const json_t *request) {
  const struct kernel *kernel = &dispatch->kernel;
  struct memory *memory = &dispatch->memory;
  read_shape(dispatch, request);
  code_object_load(dispatch->object, memory);
  uint64_t kernarg_size = align_up(metadata_number(kernel->metadata, ".kernarg_segment_size"), 4);
  const struct region *kernarg = memory_add(memory, "the kernarg segment", kernarg_size, false);
  const struct region *packet = memory_add(memory, "the dispatch packet", sizeof(struct dispatch_packet), false);
  dispatch->kernarg_address = kernarg->address;
  dispatch->packet_address = packet->address;
  dispatch->queue_address = memory_add(memory, "the queue", QUEUE_SIZE, false)->address;
  dispatch->lds_size = kernel->descriptor.lds_size + number(json_object_get(request, "dynamic_lds"), 0);
  dispatch->scratch_size = align_up(kernel->descriptor.scratch_size, 4);
  if (metadata_number(kernel->metadata, ".uses_dynamic_stack")) dispatch->scratch_size += DYNAMIC_STACK;
  if (!bit(kernel->descriptor.resources2, 0)) dispatch->scratch_size = 0;
  unsigned first_buffer = memory->count;
  pass_arguments(dispatch, json_object_get(request, "arguments"), kernarg);
  if (dispatch->lds_size > (chip_has(dispatch->object->chip, LARGE_LDS) ? LARGER_LDS : USUAL_LDS))
    fail("kernel '%s' needs %" PRIu64 " bytes of LDS", kernel->name, dispatch->lds_size);
  fill_packet(dispatch, packet->bytes);
  return first_buffer;
}

static void print_buffers(const struct memory *memory, unsigned first) {
  fputs("{\"buffers\": [", stdout);
  for (unsigned i = first; i < memory->count; i++) {
    fputs(i == first ? "\"" : ", \"", stdout);
    for (uint64_t j = 0; j < 2 * memory->regions[i].size; j++)
      putchar_unlocked("0123456789abcdef"[field(memory->regions[i].bytes[j / 2], j % 2 ? 0 : 4, 4)]);
    putchar('"');
  }
  puts("]}");
  if (fflush(NULL) != 0) fail("cannot write the buffers");
}

void launch(const struct options *options, struct program *program, const char *request) {
  json_t *json = json_loads(request, 0, NULL);
  const char *name = json_string_value(json_object_get(json, "kernel"));
  if (!name) fail("a launch must be a JSON object that names a kernel");
  struct dispatch dispatch = {options, .object = &program->object};
  if (!code_object_kernel(dispatch.object, name, &dispatch.kernel))
    fail("%s has no kernel '%s'", dispatch.object->path, name);
  grant_registers(&dispatch);
  dispatch.listing = program_listing(program, dispatch.kernel.lanes);
  unsigned first_buffer = prepare(&dispatch, json);
  run_grid(&dispatch);
  print_buffers(&dispatch.memory, first_buffer);
  memory_release(&dispatch.memory);
  json_decref(json);
}
