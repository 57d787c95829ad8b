/* For the kernels of random_tiles.py. Every value repeats with a period of 16 lanes, and a product's left factor is the
 * same in all lanes. So each lane's part of a product, and what it reads from its partner, follow from its own values,
 * and the host can run it alone. */
#include "case.h"

enum { PERIOD = 16, ITEMS = 128, SLICE = 64, LDS_SLICE = 4 };

typedef u32 v4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef u32 v8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef u32 v16 __attribute__((vector_size(64), aligned(4), may_alias));
typedef u32 v32 __attribute__((vector_size(128), aligned(4), may_alias));

#define PARAMETERS GLOBAL u32 *restrict out, GLOBAL u32 *x, const GLOBAL u32 *restrict table, u32 n

#ifdef __AMDGPU__
#define TILE(name, most_items)                                                                                       \
  __attribute__((device_kernel, visibility("protected"), amdgpu_flat_work_group_size(ITEMS, most_items))) void name( \
      PARAMETERS)
#define ITEM __builtin_amdgcn_workitem_id_x()
#define HINT(name, ...) __builtin_amdgcn_##name(__VA_ARGS__)

static __attribute__((address_space(3), loader_uninitialized)) u32 lds[ITEMS * LDS_SLICE];

static inline void synchronize(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

static inline u32 read_partner(u32 item, u32 index) {
  synchronize();
  u32 value = lds[(item ^ ITEMS / 2) * LDS_SLICE + index];
  synchronize();
  return value;
}

#ifdef __GFX9__
#define MULTIPLY4(a, b, sum) (v4) __builtin_amdgcn_mfma_i32_4x4x4i8(a, b, sum, 0, 0, 0)
#define MULTIPLY16(a, b, sum) (v16) __builtin_amdgcn_mfma_i32_16x16x4i8(a, b, sum, 0, 0, 0)
#define MULTIPLY32(a, b, sum) (v32) __builtin_amdgcn_mfma_i32_32x32x4i8(a, b, sum, 0, 0, 0)
#elif defined __GFX11__
#define MULTIPLY8(a, b, sum) (v8) __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(1, (v4){a}, 1, (v4){b, b, b, b}, sum, 0)
#else /* each half of the wave holds half of the inner dimension */
typedef u32 v2 __attribute__((vector_size(8)));
#define MULTIPLY8(a, b, sum) \
  (v8) __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(1, (v2){item & 16 ? 0 : (a)}, 1, (v2){b, b}, sum, 0)
#endif

#else
#define TILE(name, most_items) void name(PARAMETERS, u32 host_item)
#define ITEM host_item
#define HINT(...) (void)0

static u32 lds[ITEMS * LDS_SLICE];

static inline u32 read_partner(u32 item, u32 index) { return lds[item * LDS_SLICE + index]; }

static inline u32 dot(u32 a, u32 b) {
  int sum = 0;
  for (int shift = 0; shift < 32; shift += 8) sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
  return (u32)sum;
}

#define MULTIPLY4(a, b, sum) ((sum) + dot(a, b))
#define MULTIPLY8 MULTIPLY4
#define MULTIPLY16 MULTIPLY4
#define MULTIPLY32 MULTIPLY4
#endif
