#include "code_object.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct kernel_descriptor) == 64, "the descriptor has a fixed layout");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "GPU memory is read as the host's integers");

enum { METADATA_NOTE = 32, XNACK_ANY_OR_ON = 1 << 8, SRAM_ECC_ANY_OR_ON = 1 << 10 };
enum { RELOCATE_NONE = 0, RELOCATE_ABS64 = 3, RELOCATE_RELATIVE64 = 13 };

enum { PROPERTY_WAVE32 = 10 };

/* Code straddles a multiple of 4 GiB. Where s_getpc_b64 leaves out the sign, it is in the upper half, so that shows. */
#define LOW_LOAD_ADDRESS UINT64_C(0x7000fffff000)
#define HIGH_LOAD_ADDRESS UINT64_C(0xffff9000fffff000)

static const void *contents(const struct code_object *object, uint64_t offset, uint64_t size) {
  if (offset > object->size || size > object->size - offset) fail("%s is cut short or damaged", object->path);
  return object->bytes + offset;
}

static const Elf64_Ehdr *header(const struct code_object *object) { return contents(object, 0, sizeof(Elf64_Ehdr)); }

static const Elf64_Shdr *section(const struct code_object *object, uint64_t index) {
  return contents(object, header(object)->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
}

static const Elf64_Sym *symbol(const struct code_object *object, const Elf64_Shdr *table, uint64_t index) {
  return contents(object, table->sh_offset + index * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
}

static const char *symbol_name(const struct code_object *object, const Elf64_Shdr *table, const Elf64_Sym *entry) {
  return contents(object, section(object, table->sh_link)->sh_offset + entry->st_name, 1);
}

static bool equals(const msgpack_object *value, const char *text) {
  return value && value->type == MSGPACK_OBJECT_STR && value->via.str.size == strlen(text) &&
         memcmp(value->via.str.ptr, text, value->via.str.size) == 0;
}

const msgpack_object *metadata_member(const msgpack_object *map, const char *key) {
  for (uint32_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++)
    if (equals(&map->via.map.ptr[i].key, key)) return &map->via.map.ptr[i].val;
  return NULL;
}

uint64_t metadata_number(const msgpack_object *map, const char *key) {
  const msgpack_object *value = metadata_member(map, key);
  if (value && value->type == MSGPACK_OBJECT_BOOLEAN) return value->via.boolean;
  return value && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? value->via.u64 : 0;
}

msgpack_object_array metadata_array(const msgpack_object *map, const char *key) {
  const msgpack_object *value = metadata_member(map, key);
  return value && value->type == MSGPACK_OBJECT_ARRAY ? value->via.array : (msgpack_object_array){0};
}

bool metadata_is(const msgpack_object *map, const char *key, const char *text) {
  return equals(metadata_member(map, key), text);
}

static void read_notes(struct code_object *object, const Elf64_Shdr *notes) {
  for (uint64_t at = notes->sh_offset; at < notes->sh_offset + notes->sh_size;) {
    const Elf64_Nhdr *note = contents(object, at, sizeof *note);
    at += sizeof *note + align_up(note->n_namesz, 4);
    const char *data = contents(object, at, note->n_descsz);
    at += align_up(note->n_descsz, 4);
    if (note->n_type == METADATA_NOTE &&
        msgpack_unpack_next(&object->metadata, data, note->n_descsz, NULL) != MSGPACK_UNPACK_SUCCESS)
      fail("%s: the metadata is not MessagePack", object->path);
  }
}

void code_object_open(struct code_object *object, const char *path) {
  *object = (struct code_object){.path = path};
  object->bytes = (const uint8_t *)read_file(path, &object->size);
  const Elf64_Ehdr *elf = header(object);
  if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_machine != EM_AMDGPU || elf->e_type != ET_DYN)
    fail("%s is not a linked AMDGPU code object", path);
  object->chip = chip_numbered(field(elf->e_flags, 0, 8));
  if (!object->chip) fail("%s is for a chip that is not emulated", path);
  object->load_address = chip_has(object->chip, SHORT_PC_ERRATUM) ? HIGH_LOAD_ADDRESS : LOW_LOAD_ADDRESS;
  object->replays = elf->e_flags & XNACK_ANY_OR_ON;
  object->sram_ecc = elf->e_flags & SRAM_ECC_ANY_OR_ON;
  msgpack_unpacked_init(&object->metadata);
  for (unsigned i = 0; i < elf->e_shnum; i++)
    if (section(object, i)->sh_type == SHT_NOTE) read_notes(object, section(object, i));
}

void code_object_close(struct code_object *object) {
  msgpack_unpacked_destroy(&object->metadata);
  free((void *)object->bytes);
}

/* As in the runtime, only dynamic symbols count. */
static void find_descriptor(const struct code_object *object, struct kernel *kernel) {
  for (unsigned i = 0; i < header(object)->e_shnum; i++) {
    const Elf64_Shdr *table = section(object, i);
    for (uint64_t j = 0; table->sh_type == SHT_DYNSYM && j < table->sh_size / sizeof(Elf64_Sym); j++) {
      const Elf64_Sym *entry = symbol(object, table, j);
      if (!metadata_is(kernel->metadata, ".symbol", symbol_name(object, table, entry))) continue;
      const Elf64_Shdr *home = section(object, entry->st_shndx);
      size_t size = sizeof kernel->descriptor;
      memcpy(&kernel->descriptor, contents(object, home->sh_offset + entry->st_value - home->sh_addr, size), size);
      kernel->address = entry->st_value;
      kernel->lanes = bit(kernel->descriptor.properties, PROPERTY_WAVE32) ? 32 : 64;
      return;
    }
  }
  fail("kernel '%s' exports no descriptor", kernel->name);
}

bool code_object_kernel(const struct code_object *object, const char *name, struct kernel *kernel) {
  msgpack_object_array kernels = metadata_array(&object->metadata.data, "amdhsa.kernels");
  for (uint32_t i = 0; i < kernels.size; i++) {
    if (!metadata_is(&kernels.ptr[i], ".name", name)) continue;
    *kernel = (struct kernel){.name = name, .metadata = &kernels.ptr[i]};
    find_descriptor(object, kernel);
    return true;
  }
  return false;
}

unsigned code_object_lanes(const struct code_object *object) {
  msgpack_object_array kernels = metadata_array(&object->metadata.data, "amdhsa.kernels");
  if (!kernels.size) return chip_has(object->chip, WAVE32) ? 32 : 64;
  struct kernel first = {.name = "", .metadata = kernels.ptr};
  find_descriptor(object, &first);
  return first.lanes;
}

static void relocate(const struct code_object *object, const Elf64_Shdr *relocations, struct memory *memory) {
  const Elf64_Rela *entries = contents(object, relocations->sh_offset, relocations->sh_size);
  const Elf64_Shdr *table = section(object, relocations->sh_link);
  for (const Elf64_Rela *entry = entries; entry < entries + relocations->sh_size / sizeof *entry; entry++) {
    uint64_t type = ELF64_R_TYPE(entry->r_info), value = object->load_address + (uint64_t)entry->r_addend;
    if (type == RELOCATE_NONE) continue;
    if (type == RELOCATE_ABS64) {
      const Elf64_Sym *target = symbol(object, table, ELF64_R_SYM(entry->r_info));
      if (!target->st_shndx && ELF64_ST_BIND(target->st_info) != STB_WEAK)
        fail("symbol '%s' is undefined", symbol_name(object, table, target));
      value += target->st_value - (target->st_shndx && target->st_shndx != SHN_ABS ? 0 : object->load_address);
    } else if (type != RELOCATE_RELATIVE64) {
      fail("unknown dynamic relocation %" PRIu64, type);
    }
    uint64_t address = object->load_address + entry->r_offset;
    const struct region *region = memory_find(memory, address);
    if (!region || region != memory_find(memory, address + sizeof value - 1)) fail("a relocation is in no segment");
    memcpy(region->bytes + (address - region->address), &value, sizeof value);
  }
}

void code_object_load(const struct code_object *object, struct memory *memory) {
  const Elf64_Ehdr *elf = header(object);
  const Elf64_Phdr *segments = contents(object, elf->e_phoff, elf->e_phnum * sizeof *segments);
  for (const Elf64_Phdr *segment = segments; segment < segments + elf->e_phnum; segment++) {
    if (segment->p_type != PT_LOAD) continue;
    if (segment->p_filesz > segment->p_memsz) fail("%s is damaged", object->path);
    struct region *region = memory_map(memory, "a segment", object->load_address + segment->p_vaddr, segment->p_memsz,
                                       segment->p_flags & PF_W);
    memcpy(region->bytes, contents(object, segment->p_offset, segment->p_filesz), segment->p_filesz);
  }
  for (unsigned i = 0; i < elf->e_shnum; i++) {
    const Elf64_Shdr *each = section(object, i);
    if (each->sh_type == SHT_RELA && each->sh_flags & SHF_ALLOC) relocate(object, each, memory);
  }
}
