#include "cli/memory.h"

#include <stdlib.h>

#include "base/donors.h"
#include "cli/signals.h"

void *allocate_or_exit(size_t size) {
  void *memory = malloc(size);
  if (!memory) signals_exit("dagmill: error: out of memory\n");
  return memory;
}

#ifdef WITH_JEMALLOC
#include <jemalloc/jemalloc.h>

/* Blocks are large and few, so thread caches would only hold memory back. Huge pages spare most page faults,
 * which would take a sixth of a small compilation. A giant function's arrays go straight back to the system, as they
 * are reserved generously and only their used parts should count. */
__attribute__((used, visibility("default"))) const char *malloc_conf =
    "narenas:1,tcache:false,thp:always,oversize_threshold:4194304";

enum { OVERSIZE = 4 << 20 }; /* as above */

static void *allocate(void *context, size_t size, int worker) {
  /* Giving back part of a huge page would free nothing, and leave small pages to whoever came next. */
  if (size >= OVERSIZE) return mallocx(align_up(size, HUGE_PAGE), MALLOCX_ALIGN(HUGE_PAGE));
  /* Only rare functions need very large blocks, which the workers therefore pass around instead of each keeping some.
   */
  enum { VERY_LARGE = 1 << 20 };
  if (worker <= 0 || size >= VERY_LARGE) return mallocx(size, 0);
  unsigned *arena = &((struct worker_arenas *)context)->numbers[worker];
  size_t length = sizeof *arena;
  if (!*arena && mallctl("arenas.create", arena, &length, NULL, 0)) return NULL;
  return mallocx(size, MALLOCX_ARENA(*arena));
}

static void release(void *context, void *memory, size_t size) {
  (void)context, (void)size;
  dallocx(memory, 0);
}

struct dagmill_allocator command_allocator(struct worker_arenas *arenas) {
  return (struct dagmill_allocator){allocate, release, arenas};
}
#else
struct dagmill_allocator command_allocator(struct worker_arenas *arenas) {
  (void)arenas;
  return (struct dagmill_allocator){0};
}
#endif
