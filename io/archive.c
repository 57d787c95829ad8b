#include "io/archive.h"

#include "base/buffer.h"

struct member_header {
  char name[16], unused[32], size[10], end[2];
};

bool archive_open(struct archive *archive, struct span bytes, const char *path, struct failure *failure) {
  *archive = (struct archive){.rest = bytes, .path = path, .failure = failure};
  archive->is_thin = span_take(&archive->rest, "!<thin>\n");
  return archive->is_thin || span_take(&archive->rest, "!<arch>\n");
}

static void require(const struct archive *archive, bool condition) {
  if (!condition) fail(archive->failure, FAILURE_INPUT, "%s: the archive is damaged or truncated", archive->path);
}

static struct span trim(struct span text, char padding) {
  while (text.length && text.data[text.length - 1] == padding) text.length--;
  return text;
}

/* At most 16 digits. */
static uint64_t decimal(const struct archive *archive, struct span digits) {
  uint64_t number = 0;
  require(archive, digits.length);
  for (size_t i = 0; i < digits.length; i++) {
    require(archive, digits.data[i] >= '0' && digits.data[i] <= '9');
    number = number * 10 + (uint64_t)(digits.data[i] - '0');
  }
  return number;
}

static struct span take(const struct archive *archive, struct span *from, uint64_t size) {
  require(archive, size <= from->length);
  struct span head = {from->data, size};
  if (size) *from = (struct span){from->data + size, from->length - size};
  return head;
}

static struct span full_name(const struct archive *archive, struct span name, struct span *contents) {
  enum { LONGEST_NAME = 4096 };
  if (span_take(&name, "#1/")) return trim(take(archive, contents, decimal(archive, name)), '\0');
  if (!span_take(&name, "/")) return trim(name, '/');
  struct span names = archive->long_names;
  take(archive, &names, decimal(archive, name));
  names.length = min_u64(names.length, LONGEST_NAME);
  return trim(span_split(&names, '\n'), '/');
}

bool archive_next(struct archive *archive, struct span *name, struct span *contents) {
  while (archive->rest.length) {
    const struct member_header *header = (const void *)take(archive, &archive->rest, sizeof *header).data;
    require(archive, header->end[0] == '`' && header->end[1] == '\n');
    *name = trim((struct span){header->name, sizeof header->name}, ' ');
    bool is_table = span_is(*name, "//") || span_is(*name, "/") || span_is(*name, "/SYM64/");
    uint64_t size = decimal(archive, trim((struct span){header->size, sizeof header->size}, ' '));
    *contents = take(archive, &archive->rest, archive->is_thin && !is_table ? 0 : size);
    if (contents->length % 2) span_take(&archive->rest, "\n");
    if (span_is(*name, "//")) archive->long_names = *contents;
    if (is_table) continue;
    *name = full_name(archive, *name, contents);
    if (!span_starts_with(*name, SPAN("__.SYMDEF"))) return true;
  }
  return false;
}

const char *thin_member_path(const struct archive *archive, struct span name, struct arena *arena) {
  size_t folder = span_starts_with(name, SPAN("/")) ? 0 : (size_t)(basename(archive->path) - archive->path);
  struct buffer path = {.arena = arena};
  buffer_print(&path, "%.*s%.*s", (int)folder, archive->path, SPAN_ARGUMENTS(name));
  return (const char *)path.data;
}
