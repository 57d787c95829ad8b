/* Copies of the inputs that lld cannot hand to a distributor as they are, which it reads in their place. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/map.h"
#include "integrations/linker/linker.h"
#include "io/archive.h"

bool is_ascii(struct span text) {
  for (size_t i = 0; i < text.length; i++)
    if (text.data[i] & 0x80) return false;
  return true;
}

static const char *in_ascii(struct link *link, struct span name) {
  char *copy = (char *)link_format(link, "%.*s", SPAN_ARGUMENTS(name));
  for (char *letter = copy; *letter; letter++)
    if (*letter & 0x80) *letter = '_';
  return copy;
}

/* It keeps the file's name, which --exclude-libs and linker scripts may ask for. */
const char *stand_in_for(struct link *link, const char *path) {
  const char *folder = link_format(link, "%s/%u", link->work, link->stood_for.count);
  if (mkdir(folder, S_IRWXU)) fail_system(&link->command.failure, errno, "cannot create", folder);
  add_word(link, &link->stood_for, path);
  char *stand_in = (char *)link_format(link, "%s/%s", folder, basename(path));
  for (char *letter = stand_in + strlen(folder); (letter = strpbrk(letter, "=\"\\"));) *letter = '_';
  return stand_in;
}

static bool is_file(const char *path) {
  struct stat status;
  return !stat(path, &status) && S_ISREG(status.st_mode);
}

/* A line of the trace is "FILE" or "ARCHIVE(MEMBER)". NULL for anything else. */
static const char *file_in_line(struct link *link, struct span line, struct name_map *seen) {
  for (size_t length = 1; length <= line.length; length++) {
    if (length < line.length && line.data[length] != '(') continue;
    struct span name = {line.data, length};
    if (name_map_get(seen, name) != MAP_ABSENT) return NULL;
    const char *path = link_format(link, "%.*s", SPAN_ARGUMENTS(name));
    struct archive archive;
    if (!is_file(path)) continue;
    if (length < line.length &&
        !archive_open(&archive, command_read(&link->command, path), path, &link->command.failure))
      continue;
    *name_map_at(&link->command.arena, seen, name) = 0;
    return path;
  }
  return NULL;
}

/* With a BSD name, which needs no table. lld needs no index either. */
static void add_member(struct buffer *archive, struct span name, struct span contents) {
  enum { HEADER_BYTES = 60 };
  size_t name_room = align_up(archive->length + HEADER_BYTES + name.length, 8) - archive->length - HEADER_BYTES;
  buffer_print(archive, "#1/%-13zu%-12d%-6d%-6d%-8d%-10zu`\n", name_room, 0, 0, 0, 644, name_room + contents.length);
  buffer_append(archive, name.data, name.length);
  buffer_zeros(archive, name_room - name.length);
  buffer_append(archive, contents.data, contents.length);
  if (archive->length % 2) buffer_byte(archive, '\n');
}

/* Empty if it needs no stand-in. */
static struct span copy_archive(struct link *link, struct archive *archive, enum stand_in_purpose purpose) {
  struct arena *arena = &link->command.arena;
  struct member {
    struct span name, contents;
  } member;
  ARRAY(struct member) members = {0};
  bool is_needed = purpose == NAME_IN_ASCII && !is_ascii(span_of(archive->path));
  while (archive_next(archive, &member.name, &member.contents)) {
    if (archive->is_thin) member.contents = command_read(&link->command, thin_member_path(archive, member.name, arena));
    file_array copies = purpose == MARK_AS_THIN ? mark_as_thin(arena, member.contents) : (file_array){0};
    if (purpose == NAME_IN_ASCII && !is_ascii(member.name)) {
      member.name = span_of(in_ascii(link, member.name));
      is_needed = true;
    }
    array_for_each (copy, &copies) array_push(arena, &members, (struct member){member.name, *copy});
    if (!copies.count) array_push(arena, &members, member);
    is_needed |= copies.count != 0;
  }
  if (!is_needed) return SPAN("");
  struct buffer copy = {.arena = arena};
  buffer_text(&copy, "!<arch>\n");
  array_for_each (each, &members) add_member(&copy, each->name, each->contents);
  return buffer_span(&copy);
}

/* Empty if it needs no marking. A file of several modules becomes a linker script that names one file for each. */
static struct span copy_object(struct link *link, const char *path, struct span contents) {
  file_array copies = mark_as_thin(&link->command.arena, contents);
  if (copies.count == 1) return copies.items[0];
  struct buffer script = {.arena = &link->command.arena};
  array_for_each (copy, &copies) {
    const char *part = stand_in_for(link, path);
    command_write(&link->command, part, *copy);
    buffer_print(&script, "INPUT(\"%s\")\n", part);
  }
  return buffer_span(&script);
}

/* NULL if it needs none. */
static const char *make_stand_in(struct link *link, const char *path, enum stand_in_purpose purpose) {
  struct span contents = command_read(&link->command, path), copy = {0};
  struct archive archive;
  if (archive_open(&archive, contents, path, &link->command.failure))
    copy = copy_archive(link, &archive, purpose);
  else if (purpose == MARK_AS_THIN)
    copy = copy_object(link, path, contents);
  else if (!is_ascii(span_of(path)))
    copy = contents;
  if (!copy.length) return NULL;
  if (purpose == NAME_IN_ASCII) {
    /* Through a linker script, as lld would still name an archive's members after the original. */
    const char *renamed = stand_in_for(link, in_ascii(link, span_of(path)));
    command_write(&link->command, renamed, copy);
    copy = span_of(link_format(link, "INPUT(\"%s\")\n", renamed));
  }
  const char *stand_in = stand_in_for(link, path);
  command_write(&link->command, stand_in, copy);
  return stand_in;
}

/* lld reads a name with a wildcard as a pattern, and splits the option at "=". */
static const char *pattern_for(struct link *link, const char *path) {
  if (!strpbrk(path, "=?*[")) return path;
  struct buffer text = {.arena = &link->command.arena};
  for (; *path; path++)
    if (*path == '=')
      buffer_print(&text, "[<->]");
    else
      buffer_print(&text, "%s%c", strchr("?*[{\\", *path) ? "\\" : "", *path);
  return (const char *)text.data;
}

static void put_quoted(struct buffer *text, const char *word) {
  buffer_byte(text, '"');
  for (; *word; word++) {
    if (*word == '"' || *word == '\\') buffer_byte(text, '\\');
    buffer_byte(text, (uint8_t)*word);
  }
  buffer_text(text, "\"\n");
}

struct span make_stand_ins(struct link *link, struct span trace, enum stand_in_purpose purpose) {
  struct buffer options = {.arena = &link->command.arena};
  struct name_map seen = {0};
  while (trace.length) {
    const char *path = file_in_line(link, span_split(&trace, '\n'), &seen);
    const char *stand_in = path ? make_stand_in(link, path, purpose) : NULL;
    if (stand_in) put_quoted(&options, link_format(link, "--remap-inputs=%s=%s", pattern_for(link, path), stand_in));
  }
  return buffer_span(&options);
}

void rename_repeats(struct link *link, word_array *line) {
  struct name_map mentions = {0};
  array_for_each (path, &link->stood_for) *name_map_at(&link->command.arena, &mentions, span_of(*path)) = 0;
  array_for_each (word, line) {
    if (name_map_get(&mentions, span_of(*word)) == MAP_ABSENT) continue;
    if (!(*name_map_at(&link->command.arena, &mentions, span_of(*word)))++) continue;
    struct span copy = copy_object(link, *word, command_read(&link->command, *word));
    if (!copy.length) continue;
    *word = stand_in_for(link, *word);
    command_write(&link->command, *word, copy);
  }
}

/* lld's lines are "OUTPUT: \", " INPUT \" and "INPUT:", where the last input has no backslash. */
void restore_depfile(struct link *link) {
  const char *path = link->options.depfile, *marker = link_format(link, "%s/", basename(link->work));
  if (!path || !link->stood_for.count || !is_file(path)) return;
  struct buffer out = {.arena = &link->command.arena};
  for (struct span rest = command_read(&link->command, path); rest.length;) {
    struct span line = span_split(&rest, '\n');
    const char *text = link_format(link, "%.*s", SPAN_ARGUMENTS(line)), *found = strstr(text, marker);
    unsigned long number = found ? strtoul(found + strlen(marker), NULL, 10) : link->stood_for.count;
    if (number >= link->stood_for.count) {
      buffer_print(&out, "%s\n", text);
      continue;
    }
    bool is_target = text[0] != ' ';
    if (!is_target) buffer_byte(&out, ' ');
    append_make_name(&out, link->stood_for.items[number], is_target);
    buffer_print(&out, "%s%s\n", is_target ? ":" : "", text[line.length - 1] == '\\' ? " \\" : "");
  }
  command_write(&link->command, path, buffer_span(&out));
}
