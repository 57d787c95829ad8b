/* In place of libFuzzer: gives each file to the target, and prints whether it was accepted. */
#include <stdio.h>

#include "tests/fuzz/fuzz.h"

int main(int count, char **words) {
  LLVMFuzzerInitialize(&count, &words);
  for (int i = 1; i < count; i++) {
    FILE *file = fopen(words[i], "rb");
    expect(file && !fseek(file, 0, SEEK_END));
    size_t size = (size_t)ftell(file);
    char *bytes = malloc(size ? size : 1);
    rewind(file);
    expect(fread(bytes, 1, size, file) == size && !fclose(file));
    printf("%s ", words[i]);
    fflush(stdout);
    puts(fuzz_one((struct span){bytes, size}) ? "accepted" : "refused");
    free(bytes);
  }
  return 0;
}
