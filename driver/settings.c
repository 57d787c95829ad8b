#include "driver/settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "isel/target.h"

#define OPTION_STRUCT struct options
#include "object/option_rows.h"

static const struct option_row shared_rows[] = {
#include "object/options.def"
};

static const struct option_table shared = {shared_rows, COUNT_OF(shared_rows), .size = sizeof(struct options)};

static const struct option_table *table_at(size_t index) {
  if (!index) return &shared;
  const struct target_family *family = target_family_at(index - 1);
  return family ? family->options : NULL;
}

static void *field_of(const struct settings *settings, size_t table, const struct option_row *row) {
  return (char *)(table ? settings->targets[table - 1] : &settings->options) + row->offset;
}

/* Declares `table`, an index, and `row`. */
#define for_each_option(table, row)                \
  for (size_t table = 0; table_at(table); table++) \
    for (const struct option_row *row = table_at(table)->rows, *end = row + table_at(table)->count; row < end; row++)

const struct option_row *option_at(size_t index) {
  for (size_t table = 0; table_at(table); index -= table_at(table++)->count)
    if (index < table_at(table)->count) return &table_at(table)->rows[index];
  return NULL;
}

bool is_ignored_by_a_target(struct span name) {
  for (size_t table = 0; table_at(table); table++) {
    for (struct span rest = span_of(table_at(table)->ignored ? table_at(table)->ignored : ""); rest.length;) {
      struct span end = span_split(&rest, ','), start = span_split(&end, '*');
      if (end.data ? span_starts_with(name, start) : span_equal(name, start)) return true;
    }
  }
  return false;
}

static bool holds_text(const struct option_row *row) { return row->kind == OPTION_TEXT || row->kind == OPTION_LIST; }

void clear_settings(struct settings *settings, struct arena *arena) {
  size_t count = 0;
  while (target_family_at(count)) count++;
  *settings = (struct settings){.targets = arena_raw(arena, void *, count)};
  for (size_t i = 0; i < count; i++) settings->targets[i] = arena_zeroed(arena, table_at(i + 1)->size);
  for_each_option(table, row) {
    if (holds_text(row)) *(const char **)field_of(settings, table, row) = "";
  }
}

static unsigned choose(const struct option_row *row, const char *words, const char *value, struct failure *failure) {
  struct span rest = span_of(words);
  for (unsigned position = 0; rest.length; position++)
    if (span_is(span_split(&rest, '|'), value)) return position;
  fail(failure, FAILURE_INPUT, "-%s takes %s, not '%s'", row->flag.name, words, value);
}

static uint32_t parse_number(const struct option_row *row, const char *value, struct failure *failure) {
  char *end;
  unsigned long long number = strtoull(value, &end, 10);
  if (*value < '0' || *value > '9' || *end || number > UINT32_MAX)
    fail(failure, FAILURE_INPUT, "-%s takes a number, not '%s'", row->flag.name, value);
  return (uint32_t)number;
}

static void apply(void *field, const struct option_row *row, const char *value, bool is_from_user,
                  struct arena *arena) {
  struct failure *failure = arena->failure;
  if (!value && row->kind != OPTION_SWITCH) fail(failure, FAILURE_INPUT, "-%s needs a value", row->flag.name);
  if (is_from_user && row->kind == OPTION_NUMBER && strchr(row->flag.value, '|'))
    choose(row, row->flag.value, value, failure);
  switch (row->kind) {
  case OPTION_SWITCH: *(bool *)field = !value || choose(row, "false|true|0|1", value, failure) % 2; break;
  case OPTION_NUMBER: *(uint32_t *)field = parse_number(row, value, failure); break;
  case OPTION_CHOICE: *(uint8_t *)field = row->first + choose(row, row->flag.value, value, failure); break;
  case OPTION_LIST: {
    struct buffer list = {.arena = arena};
    const char *earlier = *(const char **)field;
    buffer_print(&list, "%s%s%s", earlier, *earlier && *value ? "," : "", value);
    *(const char **)field = (const char *)list.data;
    break;
  }
  case OPTION_TEXT: *(const char **)field = value; break;
  }
}

bool set_option(struct settings *settings, struct span name, const char *value, bool is_from_user,
                struct arena *arena) {
  bool is_known = false;
  for_each_option(table, row) {
    if ((is_from_user && !row->flag.help) || !span_is(name, row->flag.name)) continue;
    apply(field_of(settings, table, row), row, value, is_from_user, arena);
    is_known = true;
  }
  return is_known;
}

void choose_target_options(struct settings *settings, const struct target_family *family) {
  size_t index = 0;
  while (target_family_at(index) != family) index++;
  settings->options.target = settings->targets[index];
}

struct span option_word(const char *words, unsigned position) {
  struct span rest = span_of(words);
  while (position--) span_split(&rest, '|');
  return span_split(&rest, '|');
}

enum { NUMBER_ROOM = sizeof "4294967295" };

/* Empty if the option is not set. */
static struct span spell(const void *field, const struct option_row *row, char digits[NUMBER_ROOM]) {
  if (holds_text(row)) return span_of(*(const char *const *)field);
  if (row->kind == OPTION_SWITCH && *(const bool *)field) return SPAN("true");
  if (row->kind == OPTION_NUMBER && *(const uint32_t *)field)
    return (struct span){digits, (size_t)snprintf(digits, NUMBER_ROOM, "%u", *(const uint32_t *)field)};
  if (row->kind == OPTION_CHOICE && *(const uint8_t *)field)
    return option_word(row->flag.value, *(const uint8_t *)field - row->first);
  return SPAN("");
}

/* Each is "name=value" and a terminator. */
void pack_settings(struct buffer *packed, const struct settings *settings) {
  struct buffer text = {.arena = packed->arena};
  for_each_option(table, row) {
    char digits[NUMBER_ROOM];
    struct span value = spell(field_of(settings, table, row), row, digits);
    if (!value.length) continue;
    buffer_text(&text, row->flag.name);
    buffer_byte(&text, '=');
    buffer_append(&text, value.data, value.length);
    buffer_byte(&text, 0);
  }
  pack_span(packed, buffer_span(&text));
}

void unpack_settings(struct unpacker *unpacker, struct settings *settings) {
  struct arena *arena = unpacker->arena;
  struct span rest = unpack_span(unpacker);
  if (rest.length && rest.data[rest.length - 1]) fail(arena->failure, FAILURE_INPUT, "the stored options are damaged");
  clear_settings(settings, arena);
  while (rest.length) {
    struct span value = span_split(&rest, 0), name = span_split(&value, '=');
    if (!set_option(settings, name, value.data, false, arena))
      fail(arena->failure, FAILURE_INPUT, "a later dagmill made this, with the option '%.*s'", SPAN_ARGUMENTS(name));
  }
}
