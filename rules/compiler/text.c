/* Strings in the compiler's arena. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "rules/compiler/rulec.h"

const char *format(struct compiler *compiler, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
  va_end(arguments);
  char *text = arena_allocate(compiler->arena, size);
  va_start(arguments, pattern);
  (void)vsnprintf(text, size, pattern, arguments);
  va_end(arguments);
  return text;
}

const char *upper_case(struct compiler *compiler, const char *text) {
  char *copy = arena_copy(compiler->arena, text, strlen(text) + 1);
  for (char *at = copy; *at; at++) *at = (char)toupper((unsigned char)*at);
  return copy;
}

const char *joined(struct compiler *compiler, const string_array *parts, const char *separator) {
  const char *text = "";
  for (uint32_t i = 0; i < parts->count; i++)
    text = format(compiler, "%s%s%s", text, i ? separator : "", parts->items[i]);
  return text;
}

bool has_string(const string_array *strings, const char *wanted) {
  for (uint32_t i = 0; i < strings->count; i++)
    if (same_text(strings->items[i], wanted)) return true;
  return false;
}

bool is_word_character(char character) { return isalnum((unsigned char)character) || character == '_'; }

char *read_source(struct compiler *compiler, const char *path) {
  compiler->path = path;
  compiler->line = 1;
  FILE *file = fopen(path, "r");
  if (!file) reject(compiler, "%s", strerror(errno));
  struct buffer text = {.arena = compiler->arena};
  for (int character; (character = fgetc(file)) != EOF;) buffer_byte(&text, (uint8_t)character);
  (void)fclose(file);
  buffer_byte(&text, 0);
  return (char *)text.data;
}

const char *relative_path(struct compiler *compiler, const char *path) {
  char *full_root = realpath(compiler->root, NULL), *full_path = realpath(path, NULL);
  size_t length = full_root ? strlen(full_root) : 0;
  bool is_inside = full_root && full_path && strncmp(full_path, full_root, length) == 0 && full_path[length] == '/';
  const char *relative = format(compiler, "%s", is_inside ? full_path + length + 1 : path);
  free(full_root);
  free(full_path);
  return relative;
}
