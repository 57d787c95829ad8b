/* Words in a flag file are split at white space, with quotes and backslashes as in GCC's. A line that is the name of
 * an existing file is one word, so that lists of paths need no quoting. */
#include <ctype.h>
#include <unistd.h>

#include "cli/command.h"

enum { MOST_NESTING = 16, MOST_FILES = 4096 };

static void add_word(struct command *command, word_array *words, const char *word, unsigned depth);

/* Removes the word at the front of `text`. */
static const char *take_word(struct command *command, struct span *text, const char *path) {
  struct buffer word = {.arena = &command->arena};
  char quote = 0;
  size_t at = 0;
  for (; at < text->length && (quote || !isspace((unsigned char)text->data[at])); at++) {
    char letter = text->data[at];
    if (letter == '\\' && quote != '\'' && at + 1 < text->length)
      buffer_byte(&word, (uint8_t)text->data[++at]);
    else if (quote ? letter == quote : letter == '"' || letter == '\'')
      quote = quote ? '\0' : letter;
    else
      buffer_byte(&word, (uint8_t)letter);
  }
  if (quote) command_fail(command, "%s: a quote is not closed", path);
  *text = (struct span){text->data + at, text->length - at};
  buffer_byte(&word, 0);
  return (const char *)word.data;
}

/* Adds the text as one word if that names a file, and might otherwise be split. */
static bool add_whole(struct command *command, word_array *words, struct span text) {
  const char *whole = command_format(command, "%.*s", SPAN_ARGUMENTS(text));
  if (command->has_foreign_words || !strpbrk(whole, " \t'\"\\") || access(command_path(command, whole), F_OK))
    return false;
  array_push(&command->arena, words, whole);
  return true;
}

static void add_line(struct command *command, word_array *words, struct span line, const char *path, unsigned depth) {
  if (add_whole(command, words, line)) return;
  size_t length = line.length;
  while (line.length && isspace((unsigned char)line.data[0])) line = (struct span){line.data + 1, line.length - 1};
  /* A backslash may quote the last space. */
  while (line.length > 1 && isspace((unsigned char)line.data[line.length - 1]) && line.data[line.length - 2] != '\\')
    line.length--;
  if (line.length < length && add_whole(command, words, line)) return;
  while (line.length) {
    if (isspace((unsigned char)line.data[0]))
      line = (struct span){line.data + 1, line.length - 1};
    else
      add_word(command, words, take_word(command, &line, path), depth);
  }
}

static void add_word(struct command *command, word_array *words, const char *word, unsigned depth) {
  struct span path = span_of(word);
  bool is_file = span_take(&path, "@") || span_take(&path, "--flagfile=");
  if (!is_file || (command->has_foreign_words && access(path.data, F_OK))) {
    array_push(&command->arena, words, word);
    return;
  }
  if (depth == MOST_NESTING || command->flag_files.count == MOST_FILES)
    command_fail(command, "%s: too many flag files; does one include itself?", path.data);
  array_push(&command->arena, &command->flag_files, path.data);
  struct span text = command_read(command, command_path(command, path.data));
  if (text.length && memchr(text.data, 0, text.length))
    command_fail(command, "%s: a flag file must be text in UTF-8; this one is binary or UTF-16", path.data);
  span_take(&text, "\xef\xbb\xbf");
  while (text.length) {
    struct span lines = span_split(&text, '\n');
    while (lines.length) add_line(command, words, span_split(&lines, '\r'), path.data, depth + 1);
  }
}

word_array expand_flag_files(struct command *command, const char *const *words, size_t count) {
  word_array expanded = {0};
  for (size_t i = 0; i < count; i++) add_word(command, &expanded, words[i], 0);
  return expanded;
}
