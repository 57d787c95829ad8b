/* Compiles a module from memory to memory:  cc to_assembly.c $(pkg-config --cflags --libs dagmill) */
#include <dagmill.h>
#include <stdio.h>
#include <string.h>

static const char module[] = "define i32 @add(i32 %a, i32 %b) {\n"
                             "  %sum = add i32 %a, %b\n"
                             "  ret i32 %sum\n"
                             "}\n";

static void print_diagnostic(void *context, const struct dagmill_diagnostic *diagnostic) {
  fputs(diagnostic->text, context);
}

int main(void) {
  struct dagmill_pool *pool = dagmill_pool_create(NULL);
  if (!pool) return 1;
  const char *flags[] = {"-mtriple=mipsel-linux-gnu", "-filetype=asm", NULL};
  struct dagmill_job job = {.input = module, .input_size = strlen(module), .flags = flags};
  struct dagmill_run run = {.diagnostic = print_diagnostic, .context = stderr};
  enum dagmill_status status = dagmill_compile(pool, &job, 1, &run);
  if (status == DAGMILL_OK) fwrite(job.output, 1, job.output_size, stdout);
  dagmill_release_output(pool, &job);
  dagmill_pool_destroy(pool);
  return status != DAGMILL_OK;
}
