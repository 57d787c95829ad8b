#include "io/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/sort.h"
#include "io/system.h"

#define ENTRY_TAG "dagmill-cache 1"
#define USAGE_TAG "dagmill-usage 1 "

enum { SUBFOLDERS = 16, NAME_LENGTH = 32, USAGE_MODE = 0666 };

struct entry_header {
  struct digest key;
  uint64_t notes_size;
};

static const char *entry_path(struct arena *arena, const char *folder, struct digest key) {
  struct buffer path = {.arena = arena};
  buffer_print(&path, "%s/%x/%016" PRIx64 "%016" PRIx64, folder, (unsigned)(key.low % SUBFOLDERS), key.high, key.low);
  return (const char *)path.data;
}

bool cache_find(struct arena *arena, const char *folder, struct digest key, struct input *file, struct span *notes,
                struct span *contents) {
  const char *path = entry_path(arena, folder, key);
  if (!input_try_open(file, arena, path)) return false;
  struct span stored = file->bytes;
  if (checksummed_open(&stored, ENTRY_TAG) != CHECKSUMMED_INTACT ||
      !span_starts_with(stored, (struct span){(char *)&key, sizeof key}))
    return false;
  struct entry_header header;
  if (stored.length < sizeof header) return false;
  memcpy(&header, stored.data, sizeof header);
  if (header.notes_size > stored.length - sizeof header) return false;
  *notes = (struct span){stored.data + sizeof header, header.notes_size};
  *contents = (struct span){notes->data + notes->length, stored.length - sizeof header - notes->length};
  utimensat(AT_FDCWD, path, NULL, 0);
  return true;
}

uint64_t cache_store(const char *folder, struct digest key, struct span notes, struct output *contents,
                     struct output *entry) {
  struct arena *arena = contents->temporary.arena;
  const char *path = entry_path(arena, folder, key);
  make_parent_folders(arena, path);
  output_open(entry, arena, contents->temporary.guard, path);
  checksummed_begin(entry, ENTRY_TAG);
  output_append(entry, &(struct entry_header){key, notes.length}, sizeof(struct entry_header));
  output_append(entry, notes.data, notes.length);
  output_copy(entry, contents);
  checksummed_end(entry);
  output_publish(entry);
  return output_size(entry);
}

struct entry {
  char name[NAME_LENGTH + 3]; /* below the cache's folder */
  uint64_t size;
};

struct survey {
  struct arena *arena;
  int root, usage_file;
  DIR *listing;
  ARRAY(struct entry) entries;
  ARRAY(struct keyed) ages;
  uint64_t total;
};

/* Only what has the name of an entry counts, so a mistaken folder loses nothing. */
static void survey_subfolder(struct survey *survey, unsigned number) {
  char subfolder[] = {"0123456789abcdef"[number], 0};
  int file = openat(survey->root, subfolder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) return;
  survey->listing = fdopendir(file);
  if (!survey->listing) close(file);
  for (const struct dirent *item; survey->listing && (item = readdir(survey->listing));) {
    struct stat status;
    if (strspn(item->d_name, "0123456789abcdef") != NAME_LENGTH || item->d_name[NAME_LENGTH] ||
        fstatat(file, item->d_name, &status, 0))
      continue;
    struct entry entry = {{subfolder[0], '/'}, (uint64_t)status.st_size};
    memcpy(entry.name + 2, item->d_name, NAME_LENGTH);
    uint64_t age = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    array_push(survey->arena, &survey->ages, (struct keyed){age, survey->entries.count});
    array_push(survey->arena, &survey->entries, entry);
    survey->total += entry.size;
  }
  if (survey->listing) closedir(survey->listing);
  survey->listing = NULL;
}

/* Goes well below the limit, so that the next survey is far off. */
static void evict(struct survey *survey, uint64_t limit) {
  for (unsigned i = 0; i < SUBFOLDERS; i++) survey_subfolder(survey, i);
  if (survey->total <= limit) return;
  sort_keyed(survey->arena, survey->ages.items, survey->ages.count);
  for (uint32_t i = 0; i < survey->ages.count && survey->total > limit / 5 * 4; i++) {
    const struct entry *entry = &survey->entries.items[survey->ages.items[i].value];
    if (unlinkat(survey->root, entry->name, 0) == 0) survey->total -= entry->size;
  }
}

/* The file `usage` keeps a running total under a lock, so that most runs need no survey. */
static void update_usage(struct survey *survey, uint64_t added, uint64_t limit) {
  char text[64] = "";
  if (flock(survey->usage_file, LOCK_EX) || pread(survey->usage_file, text, sizeof text - 1, 0) < 0) return;
  bool is_known = span_starts_with(span_of(text), SPAN(USAGE_TAG));
  uint64_t total = is_known ? strtoull(text + strlen(USAGE_TAG), NULL, 10) + added : 0;
  if (!is_known || total > limit) {
    evict(survey, limit);
    total = survey->total;
  }
  int length = snprintf(text, sizeof text, USAGE_TAG "%020" PRIu64 "\n", total);
  write_fully(survey->usage_file, text, (size_t)length, 0);
}

static void try_update_usage(struct survey *survey, uint64_t added, uint64_t limit) {
  if (!setjmp(survey->arena->failure->jump)) update_usage(survey, added, limit);
}

void cache_trim(const struct allocator *allocator, const char *folder, uint64_t added, uint64_t limit) {
  struct failure failure;
  struct arena arena;
  arena_init(&arena, allocator, &failure);
  struct survey survey = {.arena = &arena, .root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (survey.root < 0) return;
  survey.usage_file = openat(survey.root, "usage", O_RDWR | O_CREAT | O_CLOEXEC, USAGE_MODE);
  if (survey.usage_file >= 0) {
    try_update_usage(&survey, added, limit);
    close(survey.usage_file);
  }
  if (survey.listing) closedir(survey.listing);
  close(survey.root);
  arena_destroy(&arena);
}
