#include "targets/amdgpu/machine/memory_model.h"

#include "targets/amdgpu/machine/stream.h"

/* How far apart the waves of a scope may be. */
enum reach { REACH_SYSTEM, REACH_AGENT, REACH_CACHES /* of one workgroup */, REACH_ONE_CACHE, REACH_COUNT };

/* From AMDGPUUsage, "Memory Model", as LLVM 22's SIMemoryLegalizer has it. */
struct memory_model {
  uint8_t cache_bits[3][REACH_COUNT]; /* by enum amdgpu_access_kind */
  uint16_t write_back[REACH_COUNT];   /* rows, or 0 */
  uint16_t invalidate[REACH_COUNT][2];
  uint8_t scope_bits[REACH_COUNT];             /* the modifiers of those */
  uint8_t volatile_bits[2], streaming_bits[2]; /* of loads and stores */
  bool streams_volatile;                       /* an access can be both */
  bool reorders_in_cache;                      /* so a release waits even for the waves that share it */
};

enum { GLC = AMDGPU_GLC, SLC = AMDGPU_SLC, DLC = AMDGPU_DLC, SC0 = GLC, NT = SLC, SC1 = DLC, TH_NT = AMDGPU_TH(1) };
enum {
  SYS = AMDGPU_SCOPE(AMDGPU_SCOPE_SYSTEM),
  DEV = AMDGPU_SCOPE(AMDGPU_SCOPE_DEVICE),
  SE = AMDGPU_SCOPE(AMDGPU_SCOPE_SE)
};

#define BOTH_LEVELS \
  { AMDGPU_BUFFER_GL1_INV, AMDGPU_BUFFER_GL0_INV }

static const struct memory_model models[AMDGPU_MODEL_COUNT] = {
    [AMDGPU_GFX90A_MODEL] = {.cache_bits = {{GLC, GLC, GLC}},
                             .write_back = {AMDGPU_BUFFER_WBL2},
                             .invalidate = {{AMDGPU_BUFFER_INVL2, AMDGPU_BUFFER_WBINVL1_VOL},
                                            {AMDGPU_BUFFER_WBINVL1_VOL},
                                            {AMDGPU_BUFFER_WBINVL1_VOL}},
                             .volatile_bits = {GLC, 0},
                             .streaming_bits = {GLC | SLC, GLC | SLC}},
    [AMDGPU_GFX942_MODEL] = {.cache_bits = {{SC0 | SC1, SC1, SC0, SC0}, {SC0 | SC1, SC1, SC0, SC0}, {SC1}},
                             .write_back = {AMDGPU_BUFFER_WBL2, AMDGPU_BUFFER_WBL2},
                             .invalidate = {{AMDGPU_BUFFER_INV}, {AMDGPU_BUFFER_INV}, {AMDGPU_BUFFER_INV}},
                             .scope_bits = {SC0 | SC1, SC1, SC0},
                             .volatile_bits = {SC0 | SC1, SC0 | SC1},
                             .streaming_bits = {NT, NT}},
    [AMDGPU_GFX10_MODEL] = {.cache_bits = {{GLC | DLC, GLC | DLC, GLC}},
                            .invalidate = {BOTH_LEVELS, BOTH_LEVELS, {AMDGPU_BUFFER_GL0_INV}},
                            .volatile_bits = {GLC | DLC, 0},
                            .streaming_bits = {SLC, GLC | SLC},
                            .reorders_in_cache = true},
    [AMDGPU_GFX11_MODEL] = {.cache_bits = {{GLC, GLC, GLC}},
                            .invalidate = {BOTH_LEVELS, BOTH_LEVELS, {AMDGPU_BUFFER_GL0_INV}},
                            .volatile_bits = {GLC | DLC, DLC},
                            .streaming_bits = {SLC | DLC, GLC | SLC | DLC},
                            .reorders_in_cache = true},
    [AMDGPU_GFX12_MODEL] = {.cache_bits = {{SYS, DEV, SE}, {SYS, DEV, SE}, {SYS, DEV, SE}},
                            .write_back = {AMDGPU_GLOBAL_WB},
                            .invalidate = {{AMDGPU_GLOBAL_INV}, {AMDGPU_GLOBAL_INV}, {AMDGPU_GLOBAL_INV}},
                            .scope_bits = {SYS, DEV, SE},
                            .volatile_bits = {SYS, SYS},
                            .streaming_bits = {TH_NT, TH_NT},
                            .streams_volatile = true,
                            .reorders_in_cache = true}};

/* Of a scope from the system down to the workgroup. */
static enum reach reach_of(const struct amdgpu_subtarget *gpu, unsigned scope) {
  if (scope == SCOPE_WORKGROUP) return gpu->is_cu_mode ? REACH_ONE_CACHE : REACH_CACHES;
  return scope == SCOPE_SYSTEM ? REACH_SYSTEM : REACH_AGENT;
}

unsigned amdgpu_cache_bits(const struct amdgpu_subtarget *gpu, struct access access, enum amdgpu_access_kind kind) {
  const struct memory_model *model = &models[gpu->chip.memory_model];
  if (access.space == AMDGPU_SPACE_LDS) return 0;
  if (access.ordering) {
    bool is_shared = access.scope <= SCOPE_WORKGROUP && access.space != AMDGPU_SPACE_PRIVATE;
    return is_shared ? model->cache_bits[kind][reach_of(gpu, access.scope)] : 0;
  }
  if (kind == AMDGPU_ATOMIC) return 0;
  unsigned streaming = access.is_nontemporal ? model->streaming_bits[kind] : 0;
  if (!access.is_volatile) return streaming;
  return model->volatile_bits[kind] | AMDGPU_WAITS | (model->streams_volatile ? streaming : 0);
}

static bool releases(struct access access) { return access.ordering >= ORDER_RELEASE; }

static unsigned spaces_of(unsigned space) {
  if (space == AMDGPU_SPACE_PRIVATE) return 0;
  if (space == AMDGPU_SPACE_FLAT) return AMDGPU_FENCE_GLOBAL | AMDGPU_FENCE_LDS;
  return space == AMDGPU_SPACE_LDS ? AMDGPU_FENCE_LDS : AMDGPU_FENCE_GLOBAL;
}

/* All waves see LDS accesses in one order, so they need a wait only to order them against another space. */
static unsigned make_fence(unsigned scope, unsigned spaces, bool is_one_space, unsigned actions) {
  if (is_one_space) spaces &= ~(unsigned)AMDGPU_FENCE_LDS;
  if (scope > SCOPE_WORKGROUP || (!spaces && !(actions & AMDGPU_FENCE_RELEASES))) return 0;
  return scope | spaces | AMDGPU_FENCE_WAITS | actions;
}

static unsigned fence_around(struct access access, unsigned actions) {
  unsigned own = spaces_of(access.space);
  if (!releases(access)) actions |= AMDGPU_FENCE_ONLY_ACQUIRES;
  unsigned scope = own == AMDGPU_FENCE_LDS ? max_u32(access.scope, SCOPE_WORKGROUP) : access.scope;
  return own ? make_fence(scope, access.is_one_space ? own : spaces_of(AMDGPU_SPACE_FLAT), access.is_one_space, actions)
             : 0;
}

static bool acquires(struct access access) {
  return access.ordering >= ORDER_ACQUIRE && access.ordering != ORDER_RELEASE;
}

unsigned amdgpu_fence_before(struct access access, enum amdgpu_access_kind kind) {
  return releases(access) ? fence_around(access, kind == AMDGPU_LOAD ? 0 : AMDGPU_FENCE_RELEASES) : 0;
}

unsigned amdgpu_fence_after(struct access access, enum amdgpu_access_kind kind) {
  if (!acquires(access) || kind == AMDGPU_STORE) return 0;
  return fence_around(access, AMDGPU_FENCE_ACQUIRES | (kind == AMDGPU_LOAD ? AMDGPU_FENCE_FOLLOWS_LOAD : 0));
}

unsigned amdgpu_fence(struct access access) {
  return make_fence(access.scope, spaces_of(access.space), access.is_one_space,
                    (releases(access) ? AMDGPU_FENCE_RELEASES : AMDGPU_FENCE_ONLY_ACQUIRES) |
                        (acquires(access) ? AMDGPU_FENCE_ACQUIRES : 0));
}

/* Waves that share a cache see accesses reach it in one order, so global ones stay in flight across their barriers. */
static unsigned fence_waits(const struct memory_model *model, enum reach reach, unsigned fence) {
  bool only_acquires = fence & AMDGPU_FENCE_ONLY_ACQUIRES;
  unsigned waits = fence & AMDGPU_FENCE_LDS ? WAIT_LDS : 0;
  if (!only_acquires) waits |= WAIT_EXPOSED;
  if (!(fence & AMDGPU_FENCE_GLOBAL)) return waits;
  if (reach == REACH_ONE_CACHE && (only_acquires || !model->reorders_in_cache)) return waits;
  return waits | WAIT_LOADS | WAIT_INVALIDATIONS | (fence & AMDGPU_FENCE_FOLLOWS_LOAD ? 0 : WAIT_STORES);
}

unsigned amdgpu_awaited_spaces(const struct amdgpu_subtarget *gpu, unsigned fence) {
  unsigned scope = fence & AMDGPU_FENCE_SCOPE;
  if (scope > SCOPE_WORKGROUP) return 0;
  unsigned waits = fence_waits(&models[gpu->chip.memory_model], reach_of(gpu, scope), fence);
  return (waits & WAIT_LOADS ? AMDGPU_FENCE_GLOBAL : 0) | (waits & WAIT_LDS ? AMDGPU_FENCE_LDS : 0);
}

void amdgpu_expand_fence(struct amdgpu_stream *stream, unsigned fence) {
  const struct memory_model *model = &models[stream->chip->memory_model];
  unsigned scope = fence & AMDGPU_FENCE_SCOPE;
  if (scope > SCOPE_WORKGROUP) return;
  enum reach reach = reach_of(stream->gpu, scope);
  bool is_global = fence & AMDGPU_FENCE_GLOBAL;
  if (is_global && fence & AMDGPU_FENCE_RELEASES && model->write_back[reach])
    amdgpu_add_item(stream, model->write_back[reach])->modifiers = model->scope_bits[reach];
  amdgpu_put_wait(stream, fence_waits(model, reach, fence));
  for (unsigned i = 0; i < 2 && is_global && fence & AMDGPU_FENCE_ACQUIRES && model->invalidate[reach][i]; i++)
    amdgpu_add_item(stream, model->invalidate[reach][i])->modifiers = model->scope_bits[reach];
}
