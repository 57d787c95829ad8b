/* Concurrency Kit's operations with their memory order in the name. ThreadSanitizer cannot see inline assembly, so
 * each one also tells it what is ordered. */
#pragma once

#include <ck_pr.h>

#include "base/bits.h"

#if defined(__SANITIZE_THREAD__)
#define UNDER_THREAD_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER 1
#endif
#endif

#ifdef UNDER_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define NOTE_ACQUIRE(word) __tsan_acquire((void *)(word))
#define NOTE_RELEASE(word) __tsan_release(word)
#else
#define NOTE_ACQUIRE(word) ((void)0)
#define NOTE_RELEASE(word) ((void)0)
#endif

enum { CACHE_LINE = 64 };

static inline uint64_t load_relaxed(const uint64_t *word) { return ck_pr_load_64(word); }
static inline void store_relaxed(uint64_t *word, uint64_t value) { ck_pr_store_64(word, value); }

/* Orders earlier stores before later loads, which nothing weaker does. */
static inline void full_fence(void) { ck_pr_fence_strict_memory(); }

static inline uint64_t load_acquire(const uint64_t *word) {
  uint64_t value = ck_pr_load_64(word);
  ck_pr_fence_acquire();
  NOTE_ACQUIRE(word);
  return value;
}

static inline void store_release(uint64_t *word, uint64_t value) {
  NOTE_RELEASE(word);
  ck_pr_fence_release();
  ck_pr_store_64(word, value);
}

/* The next two both acquire and release. */
static inline bool compare_and_swap(uint64_t *word, uint64_t expected, uint64_t value) {
  NOTE_RELEASE(word);
  ck_pr_fence_release();
  bool swapped = ck_pr_cas_64(word, expected, value);
  ck_pr_fence_acquire();
  NOTE_ACQUIRE(word);
  return swapped;
}

static inline uint64_t fetch_add(uint64_t *word, int64_t step) {
  NOTE_RELEASE(word);
  ck_pr_fence_release();
  uint64_t before = ck_pr_faa_64(word, (uint64_t)step);
  ck_pr_fence_acquire();
  NOTE_ACQUIRE(word);
  return before;
}
