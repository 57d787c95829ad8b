#include "base/donors.h"

#include <sys/mman.h>

static char *next_page(char *address) { return address + -(uintptr_t)address % HUGE_PAGE; }

void donors_add(struct donors *donors, const struct allocator *allocator, void *memory, size_t size, size_t backed) {
  char *first = next_page(memory), *end = (char *)memory + backed;
  if (end - first < HUGE_PAGE || donors->count == MOST_DONORS)
    allocator->release(allocator->context, memory, size);
  else
    donors->items[donors->count++] = (struct donor){memory, size, first, end};
}

static void release_last(struct donors *donors, const struct allocator *allocator) {
  const struct donor *donor = &donors->items[--donors->count];
  allocator->release(allocator->context, donor->memory, donor->size);
}

void donors_release(struct donors *donors, const struct allocator *allocator) {
  while (donors->count) release_last(donors, allocator);
}

bool donors_back(struct donors *donors, const struct allocator *allocator, char *start, const char *end) {
  for (char *page = next_page(start); donors->count && end - page >= HUGE_PAGE; page += HUGE_PAGE) {
    struct donor *donor = &donors->items[donors->count - 1];
    if (mremap(donor->next, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, page) != page) {
      /* Linux before 5.7 refuses. Any other failure may have unmapped the page. */
      donors_release(donors, allocator);
      return mmap(page, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page;
    }
    donor->next += HUGE_PAGE;
    if (donor->end - donor->next < HUGE_PAGE) release_last(donors, allocator);
  }
  return true;
}
