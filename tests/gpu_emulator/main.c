/* A strict emulator of AMDGPU wavefronts. README.md describes it. */
#include "launch.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void usage(void) {
  fail("usage: gpu-emulator [--trace] [--max-instructions N] CODE_OBJECT LAUNCHES\n"
       "       gpu-emulator --check [--wave64] CODE_OBJECT");
}

static void run_launches(const struct options *options, struct program *program, const char *path) {
  size_t size;
  char *requests = read_file(path, &size);
  for (char *rest = requests, *line; (line = strsep(&rest, "\n"));)
    if (*line) launch(options, program, line);
  free(requests);
}

int main(int count, char **arguments) {
  static const struct option known[] = {
      {"trace", no_argument, NULL, 't'},
      {"max-instructions", required_argument, NULL, 'm'},
      {"check", no_argument, NULL, 'c'},
      {"wave64", no_argument, NULL, 'w'},
      {0},
  };
  struct options options = {.max_instructions = 50000000};
  bool checking = false;
  unsigned lanes = 0;
  static char buffer[1 << 16];
  setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
  for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
    switch (option) {
    case 't': options.trace = true; break;
    case 'm': options.max_instructions = strtoull(optarg, NULL, 10); break;
    case 'c': checking = true; break;
    case 'w': lanes = 64; break;
    default: usage();
    }
  }
  if (count - optind != (checking ? 1 : 2)) usage();

  struct program program = {0};
  code_object_open(&program.object, arguments[optind]);
  size_t problems = checking ? check_code(&program, lanes) : 0;
  if (!checking) run_launches(&options, &program, arguments[optind + 1]);
  program_release(&program);
  return problems != 0;
}
