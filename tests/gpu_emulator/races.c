/* Accesses that the hardware does not keep in order, though the emulator's memory does (AMDGPUUsage, Memory Model).
 *
 * Scalar loads have a cache of their own. A vector store can overtake one, be it from the same wave or from another
 * that a barrier or a release has let go on; and an earlier store may not have reached that cache. Compilers widen
 * scalar loads, so each word is judged only when its register is read.
 *
 * A load into LDS writes when its data arrives, so no wave may touch those bytes until the issuer has waited for it. */
#include "wave.h"

#include <inttypes.h>

static struct writer *writer_of(struct region *region, uint64_t address) {
  if (!region->writers) region->writers = allocate((region->size / 4 + 2) * sizeof *region->writers, 0);
  return &region->writers[address / 4 - region->address / 4];
}

/* Other stores race with the load in the program itself. */
static bool comes_before(const struct writer *writer, const struct wave *wave) {
  if (writer->workgroup != wave->group->serial || writer->serial <= wave->scalar_loads.invalidated_at) return false;
  return writer->wave == wave->index || writer->barriers < wave->barriers_passed;
}

void note_scalar_load(struct wave *wave, const struct operand *result, uint64_t address) {
  struct scalar_loads *loads = &wave->scalar_loads;
  for (unsigned number = result->first; number < result->first + result->count && number < SGPR_COUNT;
       number++, address += 4) {
    struct region *region = memory_find(&wave->dispatch->memory, address);
    loads->conflicts[number] = NULL;
    if (!region || !region->writable) continue;
    loads->addresses[number] = address;
    loads->in_flight |= (sgpr_set)1 << number;
    wave->group->scalar_loaders |= UINT64_C(1) << wave->index;
    if (region->writers && comes_before(writer_of(region, address), wave))
      loads->conflicts[number] = writer_of(region, address)->store;
  }
}

static void overtake(struct wave *loader, const struct instruction *store, uint64_t address) {
  struct scalar_loads *loads = &loader->scalar_loads;
  if (!loads->in_flight) loader->group->scalar_loaders &= ~(UINT64_C(1) << loader->index);
  for (unsigned number = 0; number < SGPR_COUNT && loads->in_flight >> number; number++)
    if (loads->in_flight >> number & 1 && loads->addresses[number] == address) loads->conflicts[number] = store;
}

/* Only whole words count, as a load of a word may be meant for the bytes beside a narrow store. One that keeps its
 * value counts only against another wave, whose load has stayed in flight across a barrier. */
void note_global_store(struct wave *wave, struct region *region, uint64_t address, const void *data, unsigned size) {
  struct workgroup *group = wave->group;
  for (unsigned done = -address % 4; done + 4 <= size; done += 4) {
    uint64_t loaders = group->scalar_loaders;
    if (memcmp(region->bytes + (address + done - region->address), (const char *)data + done, 4) == 0)
      loaders &= ~(UINT64_C(1) << wave->index);
    else
      *writer_of(region, address + done) =
          (struct writer){wave->current, wave->dispatch->executed, group->serial, wave->index, wave->barriers_passed};
    for_each_lane (loader, loaders) overtake(&group->waves[loader], wave->current, address + done);
  }
}

void check_scalar_result(const struct wave *wave, unsigned number) {
  const struct instruction *load = wave->waits.registers[number].instruction;
  const struct instruction *store = wave->scalar_loads.conflicts[number];
  if (store && load->access.size)
    refuse(wave,
           "scalar-load-race: %s is from 0x%" PRIx64 " (%s), which is in no order with the store 0x%" PRIx64 " (%s)",
           register_name(number), load->address, load->text, store->address, store->text);
}

void note_lds_fill(struct wave *wave, uint64_t address, unsigned size) {
  struct workgroup *group = wave->group;
  if (!group->fills) group->fills = allocate((wave->dispatch->lds_size / 4 + 1) * sizeof *group->fills, 0);
  for (uint64_t word = address / 4; word < (address + size) / 4; word++)
    group->fills[word] = (struct lds_fill){wave, wave->waits.last};
}

void check_lds_fills(const struct wave *wave, uint64_t address, unsigned size, bool storing) {
  for (uint64_t word = address / 4; 4 * word < address + size && 4 * word < wave->dispatch->lds_size; word++) {
    const struct lds_fill *fill = &wave->group->fills[word];
    if (fill->issuer && fill->issuer->state != ENDED)
      require_finished(wave, fill->issuer, &fill->load, storing ? "writes" : "reads", "LDS");
  }
}
