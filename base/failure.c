#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>

static _Noreturn void unwind(struct failure *failure, enum failure_kind kind, const struct details *details) {
  failure->kind = kind;
  failure->details[0] = 0;
  if (details) print_details(failure->details, details);
  longjmp(failure->jump, 1);
}

void fail(struct failure *failure, enum failure_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->message, sizeof failure->message, format, arguments);
  va_end(arguments);
  unwind(failure, kind, NULL);
}

void fail_with(struct failure *failure, enum failure_kind kind, const struct details *details, const char *format,
               ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->message, sizeof failure->message, format, arguments);
  va_end(arguments);
  unwind(failure, kind, details);
}
