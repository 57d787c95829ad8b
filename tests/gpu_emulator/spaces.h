/* The GPU's address spaces. Global memory is a few regions, far apart; all else is out of bounds. */
#pragma once

#include "support.h"

#define SCRATCH_ADDRESS UINT64_C(0x600000000000)
#define SHARED_APERTURE UINT64_C(0x1000000000000)
#define PRIVATE_APERTURE UINT64_C(0x2000000000000)

/* The last store that changed a word. */
struct writer {
  const struct instruction *store;
  uint64_t serial;
  uint32_t workgroup, wave, barriers;
};

struct region {
  const char *name;
  uint64_t address, size;
  uint8_t *bytes;
  bool writable;
  struct writer *writers; /* for each word, from the first store */
};

struct memory {
  struct region regions[256];
  unsigned count;
};

/* New regions hold zeros. `memory_add` chooses an address, aligned to 256. */
struct region *memory_map(struct memory *memory, const char *name, uint64_t address, uint64_t size, bool writable);
struct region *memory_add(struct memory *memory, const char *name, uint64_t size, bool writable);
struct region *memory_find(struct memory *memory, uint64_t address);
void memory_release(struct memory *memory);

/* Nowhere is past a buffer resource's records, where loads give zero and stores do nothing. */
enum space { SPACE_GLOBAL, SPACE_LDS, SPACE_GDS, SPACE_SCRATCH, SPACE_NOWHERE };

struct place {
  enum space space;
  uint64_t address;
};

/* A load may run over the end of anything but scratch, and then reads garbage. All else out of bounds is refused. */
struct wave;
void memory_read(struct wave *wave, unsigned lane, struct place place, void *data, unsigned size);
void memory_write(struct wave *wave, unsigned lane, struct place place, const void *data, unsigned size);
