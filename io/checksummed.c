#include "io/checksummed.h"

#include <link.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct checksummed_header {
  char tag[FORMAT_TAG_SIZE];
  struct digest build;
};

struct digest digest_of(struct span bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.length);
  return (struct digest){hash.low64, hash.high64};
}

static void read_notes(struct digest *identity, const char *notes, size_t size, size_t alignment) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const ElfW(Nhdr) *note = (const void *)(notes + at);
    size_t contents = align_up(at + sizeof *note + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID) *identity = digest_of((struct span){notes + contents, note->n_descsz});
    at = align_up(contents + note->n_descsz, alignment);
  }
}

/* Looks for the loaded file that holds this code. */
static int visit_loaded_file(struct dl_phdr_info *file, size_t size, void *identity) {
  (void)size;
  const ElfW(Phdr) *end = file->dlpi_phdr + file->dlpi_phnum;
  bool is_ours = false;
  for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < end; segment++)
    is_ours |= (uintptr_t)visit_loaded_file - file->dlpi_addr - segment->p_vaddr < segment->p_memsz;
  for (const ElfW(Phdr) *segment = file->dlpi_phdr; is_ours && segment < end; segment++)
    if (segment->p_type == PT_NOTE)
      read_notes(identity, (const char *)(file->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                 max_u64(segment->p_align, 4));
  return is_ours;
}

struct digest build_identity(void) {
  struct digest identity = {0};
  dl_iterate_phdr(visit_loaded_file, &identity);
  return identity;
}

static struct checksummed_header header_for(const char *tag) {
  struct checksummed_header header = {.build = build_identity()};
  memcpy(header.tag, tag, min_u64(strlen(tag), FORMAT_TAG_SIZE));
  return header;
}

void checksummed_begin(struct output *output, const char *tag) {
  struct checksummed_header header = header_for(tag);
  if (digest_equal(header.build, (struct digest){0}))
    fail(output->temporary.arena->failure, FAILURE_UNSUPPORTED,
         "shards and the cache need a program linked with --build-id");
  output_append(output, &header, sizeof header);
}

void checksummed_end(struct output *output) {
  enum { STEP = 32 << 10 };
  char block[STEP];
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (uint64_t done = 0, step; done < output_size(output); done += step) {
    step = min_u64(STEP, output_size(output) - done);
    output_read(output, done, block, step);
    XXH3_128bits_update(&state, block, step);
  }
  XXH128_hash_t hash = XXH3_128bits_digest(&state);
  output_append(output, &(struct digest){hash.low64, hash.high64}, sizeof(struct digest));
}

enum checksummed_state checksummed_open(struct span *file, const char *tag) {
  struct checksummed_header wanted = header_for(tag);
  struct digest checksum;
  if (!span_starts_with(*file, (struct span){wanted.tag, FORMAT_TAG_SIZE})) return CHECKSUMMED_OTHER_FORMAT;
  if (file->length < sizeof wanted + sizeof checksum) return CHECKSUMMED_DAMAGED;
  struct span covered = {file->data, file->length - sizeof checksum};
  memcpy(&checksum, covered.data + covered.length, sizeof checksum);
  if (!digest_equal(checksum, digest_of(covered))) return CHECKSUMMED_DAMAGED;
  bool is_ours = memcmp(file->data, &wanted, sizeof wanted) == 0;
  *file = (struct span){covered.data + sizeof wanted, covered.length - sizeof wanted};
  return is_ours ? CHECKSUMMED_INTACT : CHECKSUMMED_OTHER_BUILD;
}
