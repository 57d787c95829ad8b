/* OpenCL's printf, which clang leaves to the back end under LTO. A call takes room in a buffer from __printf_alloc, and
 * stores the number of its format there, and then its arguments. The runtime finds the format, with the arguments'
 * sizes, in the metadata: see "amdhsa.printf" in AMDGPUUsage. */
#include "ir/read.h"
#include "legalize/expand.h"
#include "targets/amdgpu/lower.h"
#include "targets/amdgpu/object/module.h"

/* NULL data unless it points into a constant array of bytes. */
static struct span constant_text(struct dag *dag, node_id pointer) {
  struct base_offset place = address_of(dag, pointer);
  if (node_op(dag, place.base) != OP_SYMBOL || symbol_kind(node_in(dag, place.base, 0)) != SYMBOL_GLOBAL)
    return (struct span){0};
  const struct ir_module *module = dag->function->module;
  const struct ir_global *global = &module->globals[symbol_index(node_in(dag, place.base, 0))];
  const struct ir_constant *bytes =
      global->kind == IR_VARIABLE && global->is_constant ? ir_initializer(module, global, dag->arena) : NULL;
  if (bytes && ir_constant_is_zero(bytes)) return SPAN("");
  if (!bytes || bytes->kind != IR_CONSTANT_DATA || bytes->type->element->bits != 8) return (struct span){0};
  struct buffer text = {.arena = dag->arena};
  for (uint64_t at = (uint64_t)place.offset + node_in(dag, place.base, 1);
       at < bytes->type->count && ir_data_element(bytes, at); at++)
    buffer_byte(&text, (uint8_t)ir_data_element(bytes, at));
  return text.length ? buffer_span(&text) : SPAN("");
}

/* The letter that ends the next conversion, or 0. */
static char take_conversion(struct span *format) {
  bool is_open = false;
  while (format->length) {
    char letter = *format->data;
    *format = (struct span){format->data + 1, format->length - 1};
    if (letter == '%') is_open = !is_open;
    if (is_open && strchr("cdieEfFgGaAosuxXp", letter)) return letter;
  }
  return 0;
}

struct record {
  struct dag *dag;
  index_array values;
  struct buffer sizes;
  uint32_t bytes;
};

static uint32_t add_value(struct record *record, node_id value) {
  array_push(record->dag->arena, &record->values, value);
  return (uint32_t)1 << log2_ceil(type_bytes(record->dag, node_type(record->dag, value)));
}

/* With its terminator, in whole dwords. */
static uint32_t add_text(struct record *record, struct span text) {
  if (!text.data) text = SPAN("???");
  uint32_t bytes = 0;
  for (; bytes <= text.length; bytes += 4) {
    uint64_t word = load_integer((const uint8_t *)text.data + bytes, (unsigned)min_u64(text.length - bytes, 4), false);
    add_value(record, dag_const(record->dag, TYPE_I32, word));
  }
  return bytes;
}

/* Each takes whole dwords. The runtime prints an f32 where it finds four bytes for a float. */
static uint32_t add_argument(struct record *record, const struct abi_value *argument, char conversion) {
  struct dag *dag = record->dag;
  node_id value = argument->value;
  if (conversion == 's' && argument->is_pointer) return add_text(record, constant_text(dag, value));
  if (conversion == 'f' && argument->type == TYPE_F64 && node_op(dag, value) == OP_FPEXT &&
      node_type(dag, node_in(dag, value, 0)) == TYPE_F32)
    return add_value(record, node_in(dag, value, 0));
  if (type_bytes(dag, argument->type) > 2) return add_value(record, value);
  dag_type wide = vector_type(dag, TYPE_I32, type_lanes(dag, argument->type));
  return add_value(
      record, dag_resize(dag, as_integer(dag, value), wide, strchr("xXuo", conversion) ? EXTEND_ZERO : EXTEND_SIGN));
}

/* A colon ends a field, so it is escaped, and so are most control characters. */
static void add_escaped(struct buffer *out, struct span format) {
  static const char controls[] = "\a\b\f\n\r\v", letters[] = "abfnrv";
  for (size_t i = 0; i < format.length; i++) {
    const char *control = strchr(controls, format.data[i]);
    if (control)
      buffer_print(out, "\\%c", letters[control - controls]);
    else
      buffer_print(out, format.data[i] == ':' ? "\\72" : "%c", format.data[i]);
  }
}

static node_id take_room(struct dag *dag, uint32_t bytes) {
  struct abi_value size = {
      .type = TYPE_I32, .align_log2 = 2, .is_first = true, .value = dag_const(dag, TYPE_I32, bytes)};
  struct abi_value room = {.type = TYPE_I64, .align_log2 = 3, .is_first = true};
  const struct ir_global *known = ir_find_global(dag->function->module, SPAN("__printf_alloc"));
  symbol_ref callee =
      known ? global_symbol(known->index) : fragment_format_name(dag->function->fragment, "__printf_alloc");
  struct abi_call call = {.signature = {&size, &room, 1, 1, .result_bytes = 8},
                          .callee = dag_symbol(dag, TYPE_I64, callee),
                          .never_throws = true};
  amdgpu_lower_call(dag, &call);
  return room.value;
}

/* Gives 0, or -1 if the buffer is full. */
static node_id store_record(const struct record *record) {
  struct dag *dag = record->dag;
  node_id room = take_room(dag, record->bytes);
  node_id is_full = dag_compare_const(dag, EQ, room, 0);
  block_id store = dag_new_block(dag), full = dag_new_block(dag), done = dag_new_block(dag);
  dag_branch(dag, is_full, full, store);
  dag_start_block(dag, store, NULL, 0);
  int64_t offset = 0;
  array_for_each (value, &record->values) {
    dag_store(dag, dag_with_const(dag, OP_ADD, room, offset), *value,
              (struct access){.space = AMDGPU_SPACE_GLOBAL, .align_log2 = 2});
    offset += (int64_t)1 << log2_ceil(type_bytes(dag, node_type(dag, *value)));
  }
  dag_jump(dag, done, NULL, 0);
  dag_start_block(dag, full, NULL, 0);
  dag_jump(dag, done, NULL, 0);
  dag_start_block(dag, done, NULL, 0);
  return dag_cast(dag, OP_SEXT, TYPE_I32, is_full);
}

bool amdgpu_lower_printf(struct dag *dag, struct abi_call *call) {
  const struct amdgpu_module *module = amdgpu_module_of(dag->function);
  struct abi_signature *signature = &call->signature;
  if (!module->printf || node_op(dag, call->callee) != OP_SYMBOL ||
      node_in(dag, call->callee, 0) != global_symbol(module->printf->index))
    return false;
  bool is_usual = signature->argument_count && signature->result_count == 1 && signature->results[0].type == TYPE_I32;
  struct span format = is_usual ? constant_text(dag, signature->arguments[0].value) : (struct span){0}, rest = format;
  if (!format.data) dag_fail(dag, FAILURE_UNSUPPORTED, "the format of a printf must be a constant string");

  struct amdgpu_function *function = amdgpu_function_of(dag->function);
  uint32_t number = module->first_formats[dag->function->global->index] + function->formats.count, count = 0;
  struct record record = {dag, .sizes.arena = dag->arena};
  record.bytes = add_value(&record, dag_const(dag, TYPE_I32, number));
  for (char conversion; count + 1 < signature->argument_count && (conversion = take_conversion(&rest)); count++) {
    uint32_t bytes = add_argument(&record, &signature->arguments[count + 1], conversion);
    buffer_print(&record.sizes, "%u:", bytes);
    record.bytes += bytes;
  }
  struct buffer entry = {.arena = dag->function->arena};
  buffer_print(&entry, "%u:%u:%.*s", number, count, SPAN_ARGUMENTS(buffer_span(&record.sizes)));
  add_escaped(&entry, format);
  array_push(dag->function->arena, &function->formats, buffer_span(&entry));
  signature->results[0].value = store_record(&record);
  return true;
}
