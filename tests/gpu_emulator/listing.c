#include "listing.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *disassemble(const char *path, const struct chip *chip) {
  char *program = getenv("LLVM_OBJDUMP");
  if (!program) program = "llvm-objdump-22";
  char features[64];
  snprintf(features, sizeof features, "--mattr=+wavefrontsize%u%s", chip->lanes,
           chip_has(chip, TRUE16) ? ",+real-true16" : "");
  char *command[] = {program, "--disassemble", "--disassemble-zeroes", features, (char *)path, NULL};
  int ends[2], status;
  if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child;
  int error = posix_spawnp(&child, program, &actions, NULL, command, environ);
  if (error) fail("cannot run %s: %s", program, strerror(error));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  size_t size;
  char *output = read_all(ends[0], &size);
  if (waitpid(child, &status, 0) != child || status != 0) fail("%s failed on %s", program, path);
  return output;
}

/* Lines read "ADDRESS <FUNCTION>:" or "\tTEXT // ADDRESS: WORD WORD". */
static void listing_read(struct listing *listing, const struct code_object *object, unsigned lanes) {
  listing->chip = *object->chip;
  listing->chip.lanes = lanes;
  listing->output = disassemble(object->path, &listing->chip);
  size_t capacity = 1;
  for (const char *at = listing->output; (at = strchr(at, '\n')); at++) capacity++;
  listing->lines = allocate(capacity * sizeof *listing->lines, 0);
  const char *function = "";
  for (char *rest = listing->output, *text; (text = strsep(&rest, "\n"));) {
    char *comment = strstr(text, "//"), *label = strchr(text, '<'), *encoding;
    if (*text == '\t' && comment) {
      uint64_t address = strtoull(comment + 2, &encoding, 16);
      while (comment[-1] == ' ') comment--;
      *comment = 0;
      listing->lines[listing->count++] = (struct line){address, text + 1, encoding + 1, function, NULL};
    } else if (label) {
      label[strcspn(label, ">")] = 0;
      function = label + 1;
    }
  }
}

const struct listing *program_listing(struct program *program, unsigned lanes) {
  struct listing *listing = &program->listings[lanes == 64];
  if (!listing->output) listing_read(listing, &program->object, lanes);
  return listing;
}

static void listing_release(struct listing *listing) {
  for (size_t i = 0; i < listing->count; i++) {
    if (listing->lines[i].decoded) free(listing->lines[i].decoded->partner);
    free(listing->lines[i].decoded);
  }
  free(listing->lines);
  free(listing->output);
}

void program_release(struct program *program) {
  for (size_t i = 0; i < LENGTH(program->listings); i++) listing_release(&program->listings[i]);
  code_object_close(&program->object);
}

static int compare_address(const void *key, const void *line) {
  uint64_t wanted = *(const uint64_t *)key, address = ((const struct line *)line)->address;
  return (wanted > address) - (wanted < address);
}

struct line *listing_find(const struct listing *listing, uint64_t address, struct line *guess) {
  if (guess && guess->text && guess->address == address) return guess;
  return bsearch(&address, listing->lines, listing->count, sizeof *listing->lines, compare_address);
}

const struct instruction *listing_instruction(const struct listing *listing, struct line *line) {
  if (line->decoded) return line->decoded;
  struct instruction *instruction = line->decoded = allocate(sizeof *instruction, 0);
  instruction->address = line->address;
  instruction->text = line->text;
  instruction->function = line->function;
  char *rest;
  instruction->word = strtoul(line->encoding, &rest, 16);
  instruction->second_word = strtoul(rest, NULL, 16);
  instruction->size = 4 * (strspn(line->encoding, " 0123456789ABCDEF") / 9);
  decode(instruction, &listing->chip);
  if (strchr(line->encoding, ';')) instruction->problem = "the disassembler finds fault with it";
  return instruction;
}
