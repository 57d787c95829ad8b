/* A linked code object: its chip, its segments, and its kernels' descriptors and metadata. */
#pragma once

#include "chips.h"
#include "spaces.h"

#include <msgpack.h>

struct code_object {
  const char *path;
  const uint8_t *bytes;
  size_t size;
  const struct chip *chip;
  uint64_t load_address;
  bool replays;  /* XNACK may be on, and repeat a clause of loads */
  bool sram_ecc; /* it may be on, and then a d16 load clears the other half of its register */
  msgpack_unpacked metadata;
};

struct kernel_descriptor {
  uint32_t lds_size, scratch_size, kernarg_size, reserved;
  int64_t entry_offset;
  uint32_t more_reserved[5], resources3, resources1, resources2;
  uint16_t properties, preload;
  uint32_t last_reserved;
};

struct kernel {
  const char *name;
  const msgpack_object *metadata;
  struct kernel_descriptor descriptor;
  unsigned lanes;
  uint64_t address; /* of the descriptor, before loading */
};

void code_object_open(struct code_object *object, const char *path);
void code_object_close(struct code_object *object);

/* False if there is no such kernel. */
bool code_object_kernel(const struct code_object *object, const char *name, struct kernel *kernel);

/* The wave size of the first kernel, or else the chip's usual one. */
unsigned code_object_lanes(const struct code_object *object);

/* Maps fresh, relocated copies of the segments at the load address. */
void code_object_load(const struct code_object *object, struct memory *memory);

/* Members of a metadata map. A missing one is null, zero or empty. */
const msgpack_object *metadata_member(const msgpack_object *map, const char *key);
uint64_t metadata_number(const msgpack_object *map, const char *key);
msgpack_object_array metadata_array(const msgpack_object *map, const char *key);
bool metadata_is(const msgpack_object *map, const char *key, const char *text);
