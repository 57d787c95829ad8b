/* Firmware that preloads a kernel's arguments starts it 256 bytes in. Older firmware starts it at the beginning, so
 * those bytes load the same registers. See AMDGPUUsage, "Preloaded Kernel Arguments". */
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/object/kernel.h"

enum { HEADER_BYTES = 256 };

static void put(const struct amdgpu_stream *stream, struct piece *piece, struct item item) {
  const struct function *function = stream->code->function;
  amdgpu_encode(stream->chip, &item, piece);
  if (function->options->file_type == FILE_ASSEMBLY)
    amdgpu_print_item(stream->chip, function->fragment, &item, piece, NULL);
}

/* The most that one load can put there: a tuple of four or more starts at a multiple of four. */
static unsigned units_at(unsigned reg, unsigned left) {
  unsigned units = min_u32(1U << log2_floor(left), 8), number = reg - AMDGPU_SGPR(0);
  return number % 4 ? min_u32(units, 2 - number % 2) : units;
}

void amdgpu_write_preload_header(const struct amdgpu_stream *stream, struct piece *piece) {
  unsigned dwords = stream->function->preloaded_dwords;
  if (!dwords) return;
  struct amdgpu_preloads preloads = amdgpu_preloads(stream->chip, stream->function);
  for (unsigned done = 0, units; done < dwords; done += units) {
    units = units_at(preloads.arguments + done, dwords - done);
    struct item load = {.opcode = (uint16_t)(AMDGPU_S_LOAD_DWORD + log2_floor(units)), .value = 4 * done};
    item_set(&load, ITEM_RESULT, preloads.arguments + done, units);
    item_set(&load, ITEM_BASE, preloads.inputs[AMDGPU_ARGUMENT_POINTER], 2);
    put(stream, piece, load);
  }
  put(stream, piece, (struct item){.opcode = AMDGPU_S_WAITCNT});
  put(stream, piece,
      (struct item){.opcode = AMDGPU_S_BRANCH, .extra = (uint32_t)(HEADER_BYTES - 4 - piece->bytes.length) / 4});
  while (piece->bytes.length < HEADER_BYTES) amdgpu_encode(stream->chip, &(struct item){.opcode = AMDGPU_S_NOP}, piece);
  if (stream->code->function->options->file_type == FILE_ASSEMBLY) buffer_text(&piece->text, "\t.p2align 8\n");
}
