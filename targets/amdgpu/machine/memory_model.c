#include "targets/amdgpu/machine/memory_model.h"

#include "targets/amdgpu/machine/stream.h"

/* By scope, from the system down to the workgroup. */
struct memory_model {
  uint8_t cache_bits[3][3]; /* by enum amdgpu_access_kind */
  uint16_t write_back[3];   /* rows, or 0 */
  uint16_t invalidate[3][2];
  uint8_t scope_bits[3];                       /* the modifiers of those */
  uint8_t volatile_bits[2], streaming_bits[2]; /* of loads and stores */
};

enum { GLC = AMDGPU_GLC, SLC = AMDGPU_SLC, DLC = AMDGPU_DLC, SC0 = GLC, NT = SLC, SC1 = DLC };

static const struct memory_model models[AMDGPU_MODEL_COUNT] = {
    [AMDGPU_GFX90A_MODEL] = {.cache_bits = {{GLC, GLC}},
                             .write_back = {AMDGPU_BUFFER_WBL2},
                             .invalidate = {{AMDGPU_BUFFER_INVL2, AMDGPU_BUFFER_WBINVL1_VOL},
                                            {AMDGPU_BUFFER_WBINVL1_VOL}},
                             .volatile_bits = {GLC, 0},
                             .streaming_bits = {GLC | SLC, GLC | SLC}},
    [AMDGPU_GFX942_MODEL] = {.cache_bits = {{SC0 | SC1, SC1, SC0}, {SC0 | SC1, SC1, SC0}, {SC1}},
                             .write_back = {AMDGPU_BUFFER_WBL2, AMDGPU_BUFFER_WBL2},
                             .invalidate = {{AMDGPU_BUFFER_INV}, {AMDGPU_BUFFER_INV}},
                             .scope_bits = {SC0 | SC1, SC1},
                             .volatile_bits = {SC0 | SC1, SC0 | SC1},
                             .streaming_bits = {NT, NT}},
    [AMDGPU_GFX11_MODEL] = {.cache_bits = {{GLC, GLC, GLC}},
                            .invalidate = {{AMDGPU_BUFFER_GL1_INV, AMDGPU_BUFFER_GL0_INV},
                                           {AMDGPU_BUFFER_GL1_INV, AMDGPU_BUFFER_GL0_INV},
                                           {AMDGPU_BUFFER_GL0_INV}},
                            .volatile_bits = {GLC | DLC, DLC},
                            .streaming_bits = {SLC | DLC, GLC | SLC | DLC}}};

/* Whether waves in that scope may have different caches. */
static bool spans_caches(const struct amdgpu_subtarget *gpu, unsigned scope) {
  return scope < SCOPE_WORKGROUP || (scope == SCOPE_WORKGROUP && !gpu->is_cu_mode);
}

unsigned amdgpu_cache_bits(const struct amdgpu_subtarget *gpu, struct access access, enum amdgpu_access_kind kind) {
  const struct memory_model *model = &models[gpu->chip.memory_model];
  if (access.space == AMDGPU_SPACE_LDS) return 0;
  if (access.ordering) {
    bool is_shared =
        access.scope <= SCOPE_WORKGROUP && (!gpu->chip.has_workgroup_processors || spans_caches(gpu, access.scope));
    return is_shared && access.space != AMDGPU_SPACE_PRIVATE ? model->cache_bits[kind][access.scope] : 0;
  }
  if (kind == AMDGPU_ATOMIC) return 0;
  if (access.is_volatile) return model->volatile_bits[kind] | AMDGPU_WAITS;
  return access.is_nontemporal ? model->streaming_bits[kind] : 0;
}

static unsigned spaces_of(unsigned space) {
  if (space == AMDGPU_SPACE_PRIVATE) return 0;
  if (space == AMDGPU_SPACE_FLAT) return AMDGPU_FENCE_GLOBAL | AMDGPU_FENCE_LDS;
  return space == AMDGPU_SPACE_LDS ? AMDGPU_FENCE_LDS : AMDGPU_FENCE_GLOBAL;
}

/* All waves see LDS accesses in one order, so they need a wait only to order them against another space. */
static unsigned make_fence(unsigned scope, unsigned spaces, bool is_one_space, unsigned actions) {
  if (is_one_space) spaces &= ~(unsigned)AMDGPU_FENCE_LDS;
  return scope <= SCOPE_WORKGROUP && spaces ? scope | spaces | AMDGPU_FENCE_WAITS | actions : 0;
}

static unsigned fence_around(struct access access, unsigned actions) {
  unsigned own = spaces_of(access.space);
  unsigned scope = own == AMDGPU_FENCE_LDS ? max_u32(access.scope, SCOPE_WORKGROUP) : access.scope;
  return own ? make_fence(scope, access.is_one_space ? own : spaces_of(AMDGPU_SPACE_FLAT), access.is_one_space, actions)
             : 0;
}

static bool releases(struct access access) { return access.ordering >= ORDER_RELEASE; }
static bool acquires(struct access access) {
  return access.ordering >= ORDER_ACQUIRE && access.ordering != ORDER_RELEASE;
}

unsigned amdgpu_fence_before(struct access access, enum amdgpu_access_kind kind) {
  return releases(access) ? fence_around(access, kind == AMDGPU_LOAD ? 0 : AMDGPU_FENCE_RELEASES) : 0;
}

unsigned amdgpu_fence_after(struct access access, enum amdgpu_access_kind kind) {
  return acquires(access) && kind != AMDGPU_STORE ? fence_around(access, AMDGPU_FENCE_ACQUIRES) : 0;
}

unsigned amdgpu_fence(struct access access) {
  return make_fence(access.scope, spaces_of(access.space), access.is_one_space,
                    (releases(access) ? AMDGPU_FENCE_RELEASES : 0) | (acquires(access) ? AMDGPU_FENCE_ACQUIRES : 0));
}

void amdgpu_expand_fence(struct amdgpu_stream *stream, unsigned fence) {
  const struct memory_model *model = &models[stream->chip->memory_model];
  unsigned scope = fence & AMDGPU_FENCE_SCOPE;
  if (scope > SCOPE_WORKGROUP) return;
  bool is_global = fence & AMDGPU_FENCE_GLOBAL, crosses_caches = is_global && spans_caches(stream->gpu, scope);
  if (crosses_caches && fence & AMDGPU_FENCE_RELEASES && model->write_back[scope])
    amdgpu_add_item(stream, model->write_back[scope])->modifiers = model->scope_bits[scope];
  amdgpu_put_wait(stream, (is_global ? WAIT_LOADS | WAIT_STORES : 0) | (fence & AMDGPU_FENCE_LDS ? WAIT_LDS : 0));
  for (unsigned i = 0; i < 2 && crosses_caches && fence & AMDGPU_FENCE_ACQUIRES && model->invalidate[scope][i]; i++)
    amdgpu_add_item(stream, model->invalidate[scope][i])->modifiers = model->scope_bits[scope];
}
