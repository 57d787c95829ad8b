#include "ir/type.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct printer {
  struct ir_type_name name;
  size_t length;
};

static bool is_full(const struct printer *printer) { return printer->length >= sizeof printer->name.text; }

PRINTF_LIKE(2, 3) static void print(struct printer *printer, const char *format, ...) {
  if (is_full(printer)) return;
  va_list arguments;
  va_start(arguments, format);
  size_t room = sizeof printer->name.text - printer->length;
  printer->length += (size_t)vsnprintf(printer->name.text + printer->length, room, format, arguments);
  va_end(arguments);
}

static void print_type(struct printer *printer, const struct ir_type *type);

static void print_members(struct printer *printer, const struct ir_type *type) {
  for (uint64_t i = 0; i < type->count && !is_full(printer); i++) {
    if (i) print(printer, ", ");
    print_type(printer, type->members[i]);
  }
  if (type->variadic) print(printer, type->count ? ", ..." : "...");
}

static void print_type(struct printer *printer, const struct ir_type *type) {
  static const char *const words[] = {
      [IR_TYPE_VOID] = "void",   [IR_TYPE_HALF] = "half",     [IR_TYPE_BFLOAT] = "bfloat",
      [IR_TYPE_FLOAT] = "float", [IR_TYPE_DOUBLE] = "double", [IR_TYPE_FP128] = "fp128",
      [IR_TYPE_POINTER] = "ptr", [IR_TYPE_LABEL] = "label",   [IR_TYPE_METADATA] = "metadata",
      [IR_TYPE_TOKEN] = "token", [IR_TYPE_OPAQUE] = "opaque"};
  switch (type->kind) {
  case IR_TYPE_INTEGER: print(printer, "i%u", type->bits); break;
  case IR_TYPE_VECTOR:
  case IR_TYPE_ARRAY:
    print(printer, "%c%" PRIu64 " x ", ir_is_vector(type) ? '<' : '[', type->count);
    print_type(printer, type->element);
    print(printer, ir_is_vector(type) ? ">" : "]");
    break;
  case IR_TYPE_STRUCT:
    print(printer, type->packed ? "<{" : "{");
    print_members(printer, type);
    print(printer, type->packed ? "}>" : "}");
    break;
  case IR_TYPE_FUNCTION:
    print_type(printer, type->element);
    print(printer, " (");
    print_members(printer, type);
    print(printer, ")");
    break;
  default:
    print(printer, "%s", words[type->kind]);
    if (type->address_space) print(printer, " addrspace(%u)", type->address_space);
  }
}

struct ir_type_name ir_type_name(const struct ir_type *type) {
  struct printer printer = {0};
  print_type(&printer, type);
  if (is_full(&printer)) memcpy(printer.name.text + sizeof printer.name.text - 4, "...", 4);
  return printer.name;
}
