/* CASE(name) starts a function of a work-item's `id`, a value `n` that all share, and a `table` of 256 words. On the
 * GPU it becomes a kernel, and on the host the function that gives the kernel's expected results. */
#include <stdint.h>

typedef uint32_t u32;
typedef uint64_t u64;

#define NOINLINE __attribute__((noinline))

#ifdef __AMDGPU__
#define GLOBAL __attribute__((address_space(1)))
#define CASE(name)                                                                                                     \
  static inline __attribute__((always_inline)) u32 name##_item(u32 id, u32 n, const GLOBAL u32 *table);                \
  __attribute__((device_kernel, visibility("protected"))) void name(GLOBAL u32 *out, u32 n, const GLOBAL u32 *table) { \
    u32 id = __builtin_amdgcn_workitem_id_x();                                                                         \
    out[id] = name##_item(id, n, table);                                                                               \
  }                                                                                                                    \
  static inline u32 name##_item(u32 id, u32 n, const GLOBAL u32 *table)
#else
#define GLOBAL
#define CASE(name) u32 name(u32 id, u32 n, const u32 *table)
#endif
