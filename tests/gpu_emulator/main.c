/* A strict emulator of AMDGPU wavefronts. README.md describes it. */
#include "launch.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void usage(void) {
  fail("usage: gpu-emulator [--trace] [--max-instructions N] CODE_OBJECT LAUNCHES\n"
       "       gpu-emulator --check CODE_OBJECT");
}

static void run_launches(const struct options *options, const struct code_object *object, const struct listing *listing,
                         const char *path) {
  size_t size;
  char *requests = read_file(path, &size);
  for (char *rest = requests, *line; (line = strsep(&rest, "\n"));)
    if (*line) launch(options, object, listing, line);
  free(requests);
}

int main(int count, char **arguments) {
  static const struct option known[] = {
      {"trace", no_argument, NULL, 't'},
      {"max-instructions", required_argument, NULL, 'm'},
      {"check", no_argument, NULL, 'c'},
      {0},
  };
  struct options options = {.max_instructions = 50000000};
  bool checking = false;
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
  for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
    switch (option) {
    case 't': options.trace = true; break;
    case 'm': options.max_instructions = strtoull(optarg, NULL, 10); break;
    case 'c': checking = true; break;
    default: usage();
    }
  }
  if (count - optind != (checking ? 1 : 2)) usage();

  struct code_object object;
  struct listing listing;
  code_object_open(&object, arguments[optind]);
  listing_read(&listing, &object);
  size_t problems = checking ? check_listing(&object, &listing) : 0;
  if (!checking) run_launches(&options, &object, &listing, arguments[optind + 1]);
  listing_release(&listing);
  code_object_close(&object);
  return problems != 0;
}
