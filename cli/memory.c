#include "cli/memory.h"

#include <stdlib.h>

#include "base/page_pool.h"
#include "cli/signals.h"

void *allocate_or_exit(size_t size) {
  void *memory = malloc(size);
  if (!memory) signals_exit("dagmill: error: out of memory\n");
  return memory;
}

#ifdef WITH_JEMALLOC
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include "sched/atomics.h"

/* Blocks are large and few, so thread caches would only hold memory back. A giant function's arrays go straight back
 * to the system, as they are reserved generously and only their used parts should count. */
__attribute__((used, visibility("default"))) const char *malloc_conf =
    "narenas:1,tcache:false,oversize_threshold:4194304";

enum { OVERSIZE = 4 << 20 }; /* as above */

static extent_hooks_t *plain_hooks, huge_hooks;

static void *map_huge(size_t size, size_t alignment, bool *is_zero, bool *is_committed) {
  void *memory = plain_hooks->alloc(plain_hooks, NULL, size, alignment, is_zero, is_committed, 0);
  if (memory) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

/* jemalloc's first extents are no multiples of a huge page, and mapped one by one they would end in small pages. */
enum { FIRST_EXTENTS = 32 << 20, EARLY_SIZE = 5 * HUGE_PAGE };
static char *first_extents;
static uint64_t first_extents_taken = EARLY_SIZE;

/* Setting up arenas takes a sixth of a small module's time. So the first blocks are cut from the first huge pages,
 * and never reused. */
static uint64_t early_taken;

static void *cut_early(size_t size) {
  if (!first_extents || load_relaxed(&early_taken) + size > EARLY_SIZE) return NULL;
  uint64_t offset = fetch_add(&early_taken, (int64_t)align_up(size, CACHE_LINE));
  return offset + size <= EARLY_SIZE ? first_extents + offset : NULL;
}

/* Huge pages spare most page faults, which would take a sixth of a small compilation. But jemalloc's own tables, which
 * it aligns to one, are too sparse to be worth clearing one for. */
static void *allocate_extent(extent_hooks_t *hooks, void *address, size_t size, size_t alignment, bool *is_zero,
                             bool *is_committed, unsigned arena) {
  (void)hooks;
  if (address || alignment >= HUGE_PAGE)
    return plain_hooks->alloc(plain_hooks, address, size, alignment, is_zero, is_committed, arena);
  uint64_t offset = fetch_add(&first_extents_taken, (int64_t)size);
  if (!first_extents || offset + size > FIRST_EXTENTS) return map_huge(size, alignment, is_zero, is_committed);
  *is_zero = *is_committed = true;
  return first_extents + offset;
}

static bool create_arena(unsigned *number) {
  extent_hooks_t *hooks = &huge_hooks;
  size_t length = sizeof *number;
  return !mallctl("arenas.create", number, &length, (void *)&hooks, sizeof(extent_hooks_t *));
}

/* By worker: 0 until it first allocates. */
static unsigned arenas[DAGMILL_MAX_THREADS];

/* Several threads use the first arena. */
static void prepare_arenas(void) {
  size_t length = sizeof(extent_hooks_t *);
  if (mallctl("arena.0.extent_hooks", (void *)&plain_hooks, &length, NULL, 0)) return;
  huge_hooks = *plain_hooks;
  huge_hooks.alloc = allocate_extent;
  create_arena(&arenas[0]);
}

static void *allocate(void *context, size_t size, int worker) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)context;
  /* Giving back part of a huge page would free nothing, and leave small pages to whoever came next. */
  if (size >= OVERSIZE) {
    size = align_up(size, HUGE_PAGE);
    void *memory = mallocx(size, MALLOCX_ALIGN(HUGE_PAGE));
    if (memory) madvise(memory, size, MADV_HUGEPAGE);
    return memory;
  }
  /* Only rare functions need very large blocks, which the workers therefore pass around instead of each keeping some.
   */
  enum { VERY_LARGE = 1 << 20 };
  void *early = size <= VERY_LARGE ? cut_early(size) : NULL;
  if (early) return early;
  pthread_once(&once, prepare_arenas);
  if (!arenas[0]) return mallocx(size, 0);
  unsigned *arena = &arenas[worker <= 0 || size >= VERY_LARGE ? 0 : worker];
  return *arena || create_arena(arena) ? mallocx(size, MALLOCX_ARENA(*arena)) : NULL;
}

static void release(void *context, void *memory, size_t size) {
  (void)context, (void)size;
  if (!first_extents || (uintptr_t)memory - (uintptr_t)first_extents >= EARLY_SIZE) dallocx(memory, 0);
}

struct dagmill_allocator command_allocator(void) {
  char *region =
      mmap(NULL, FIRST_EXTENTS + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (region != MAP_FAILED) {
    first_extents = region + -(uintptr_t)region % HUGE_PAGE;
    madvise(first_extents, FIRST_EXTENTS, MADV_HUGEPAGE);
  }
  return (struct dagmill_allocator){allocate, release, NULL};
}
#else
struct dagmill_allocator command_allocator(void) {
  return (struct dagmill_allocator){0};
}
#endif
