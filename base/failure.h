/* Errors unwind by longjmp to whoever started the task. Everything a task allocates is in an arena, so nothing
 * needs cleaning up on the way, and the per-node paths carry no error checks:
 *
 *   if (setjmp(failure.jump)) return report(&failure);
 *
 * A message names the construct; the catcher adds the file and the function. */
#pragma once

#include <setjmp.h>

#include "base/details.h"

enum failure_kind {
  FAILURE_INPUT,       /* malformed input */
  FAILURE_UNSUPPORTED, /* valid input that we refuse */
  FAILURE_MEMORY,
  FAILURE_SYSTEM,  /* a system call */
  FAILURE_INTERNAL /* a bug of ours */
};

struct failure {
  jmp_buf jump;
  enum failure_kind kind;
  uint32_t line, column; /* in a text input, or 0 */
  char message[1024];
  char details[DETAILS_SIZE]; /* from print_details, or empty */
};

_Noreturn void fail(struct failure *failure, enum failure_kind kind, const char *format, ...) PRINTF_LIKE(3, 4)
    __attribute__((cold));

/* `details` may be NULL. */
_Noreturn void fail_with(struct failure *failure, enum failure_kind kind, const struct details *details,
                         const char *format, ...) PRINTF_LIKE(4, 5) __attribute__((cold));

/* An invariant that stays checked in release builds. */
#define ensure(failure, condition) \
  (likely(condition) ? (void)0 : fail(failure, FAILURE_INTERNAL, "%s:%d: %s", __FILE__, __LINE__, #condition))
