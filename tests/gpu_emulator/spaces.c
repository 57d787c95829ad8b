#include "wave.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct region *memory_map(struct memory *memory, const char *name, uint64_t address, uint64_t size, bool writable) {
  if (memory->count == LENGTH(memory->regions)) fail("too many buffers");
  struct region *region = &memory->regions[memory->count++];
  *region = (struct region){name, address, size, allocate(size, 0), writable, NULL};
  return region;
}

struct region *memory_add(struct memory *memory, const char *name, uint64_t size, bool writable) {
  /* Each straddles a multiple of 4 GiB, so that a lost carry in address arithmetic shows. */
  return memory_map(memory, name, ((uint64_t)(memory->count + 1) << 36) - 256, size, writable);
}

struct region *memory_find(struct memory *memory, uint64_t address) {
  for (struct region *region = memory->regions; region < memory->regions + memory->count; region++)
    if (address - region->address < region->size) return region;
  return NULL;
}

void memory_release(struct memory *memory) {
  for (; memory->count; memory->count--) {
    free(memory->regions[memory->count - 1].bytes);
    free(memory->regions[memory->count - 1].writers);
  }
}

/* For the message about an address just outside. */
static const struct region *nearest_region(const struct memory *memory, uint64_t address) {
  for (const struct region *region = memory->regions; region < memory->regions + memory->count; region++)
    if (address - region->address + 4096 < region->size + 8192) return region;
  return NULL;
}

static struct region locate(struct wave *wave, unsigned lane, struct place place, unsigned size, bool storing) {
  struct dispatch *dispatch = wave->dispatch;
  const char *verb = storing ? "writes" : "reads";
  struct region region;
  if (place.space == SPACE_LDS) {
    region = (struct region){"LDS", 0, dispatch->lds_size, wave->group->lds, .writable = true};
    if (wave->group->fills && !is(wave->current, FILLS_LDS)) check_lds_fills(wave, place.address, size, storing);
  } else if (place.space == SPACE_GDS) {
    region = (struct region){"GDS", 0, sizeof dispatch->gds, dispatch->gds, .writable = true};
  } else if (place.space == SPACE_SCRATCH) {
    region = (struct region){"scratch", 0, dispatch->scratch_size, wave->scratch + lane * dispatch->scratch_size,
                             .writable = true};
  } else {
    const struct region *found = memory_find(&dispatch->memory, place.address);
    if (!found) found = nearest_region(&dispatch->memory, place.address);
    if (!found) refuse(wave, "out of bounds: lane %u %s at 0x%" PRIx64 ", in no buffer", lane, verb, place.address);
    region = *found;
  }
  uint64_t offset = place.address - region.address;
  bool may_overrun = !storing && place.space != SPACE_SCRATCH;
  if (offset >= region.size || (!may_overrun && size > region.size - offset))
    refuse(wave, "out of bounds: lane %u %s %u bytes at offset %" PRId64 " of %s of %" PRIu64 " bytes", lane, verb,
           size, (int64_t)offset, region.name, region.size);
  if (storing && !region.writable) refuse(wave, "lane %u writes to %s, which is read-only", lane, region.name);
  region.bytes += offset;
  region.size -= offset;
  return region;
}

void memory_read(struct wave *wave, unsigned lane, struct place place, void *data, unsigned size) {
  if (place.space == SPACE_NOWHERE) {
    memset(data, 0, size);
    return;
  }
  struct region rest = locate(wave, lane, place, size, false);
  if (rest.size < size) memset(data, GARBAGE, size);
  memcpy(data, rest.bytes, size < rest.size ? size : rest.size);
}

void memory_write(struct wave *wave, unsigned lane, struct place place, const void *data, unsigned size) {
  if (place.space == SPACE_NOWHERE) return;
  uint8_t *bytes = locate(wave, lane, place, size, true).bytes;
  if (place.space == SPACE_GLOBAL)
    note_global_store(wave, memory_find(&wave->dispatch->memory, place.address), place.address, data, size);
  memcpy(bytes, data, size);
}
