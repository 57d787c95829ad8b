#include "base/page_pool.h"

#include <sys/mman.h>

static char *next_page(char *address) { return address + -(uintptr_t)address % HUGE_PAGE; }

void page_pool_add(struct page_pool *pages, const struct allocator *allocator, void *memory, size_t size,
                   size_t backed) {
  char *first = next_page(memory), *end = (char *)memory + backed;
  if (end - first < HUGE_PAGE || pages->count == MOST_SPARE_BLOCKS)
    allocator->release(allocator->context, memory, size);
  else
    pages->items[pages->count++] = (struct spare_block){memory, size, first, end};
}

static void release_last(struct page_pool *pages, const struct allocator *allocator) {
  const struct spare_block *spare = &pages->items[--pages->count];
  allocator->release(allocator->context, spare->memory, spare->size);
}

void page_pool_release(struct page_pool *pages, const struct allocator *allocator) {
  while (pages->count) release_last(pages, allocator);
}

bool page_pool_back(struct page_pool *pages, const struct allocator *allocator, char *start, const char *end) {
  for (char *page = next_page(start); pages->count && end - page >= HUGE_PAGE; page += HUGE_PAGE) {
    struct spare_block *spare = &pages->items[pages->count - 1];
    if (mremap(spare->next, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, page) != page) {
      /* Linux before 5.7 refuses. Any other failure may have unmapped the page. */
      page_pool_release(pages, allocator);
      return mmap(page, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page;
    }
    spare->next += HUGE_PAGE;
    if (spare->end - spare->next < HUGE_PAGE) release_last(pages, allocator);
  }
  return true;
}
