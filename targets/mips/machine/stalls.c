/* Keeps a slow result apart from its first use, where an instruction close by can go between them. This is all the
 * scheduling that code outside loops gets, and it also serves reloads and epilogues. */
#include "targets/mips/machine/stream.h"
#include "targets/mips/timing.h"

enum { SEARCH_WINDOW = 5, FIXED = ITEM_STAYS | ITEM_FRAME | ITEM_FROM_START };

static inline unsigned latency_of(const struct mips_stream *stream, const struct item *item) {
  return stream->cpu->processor->latencies[mips_templates[item->opcode].timing];
}

static resources late_results(const struct mips_stream *stream, const struct item *item) {
  return latency_of(stream, item) > 1 ? item->writes : 0;
}

/* Moves a later item to `place`, if there is one that does not read what is `late`. */
static bool bring_forward(struct item *place, const struct item *end, resources late) {
  resources written = 0, touched = 0;
  for (struct item *item = place; item < end && item <= place + SEARCH_WINDOW && !(item->flags & FIXED); item++) {
    if (!(item->reads & (late | written)) && !(item->writes & touched)) {
      struct item found = *item;
      for (; item > place; item--) item[0] = item[-1];
      *place = found;
      return true;
    }
    written |= item->writes;
    touched |= item->reads | item->writes;
  }
  return false;
}

/* Swaps the two items before `user`, unless that only moves the stall. */
static void lift_producer(const struct mips_stream *stream, const struct item *first, struct item *user) {
  if (user - first < 2) return;
  struct item producer = user[-1], other = user[-2];
  if ((producer.flags | other.flags) & FIXED || producer.writes & (other.reads | other.writes)) return;
  if (producer.reads & other.writes || user->reads & late_results(stream, &other)) return;
  if (user - first > 2 && producer.reads & late_results(stream, user - 3)) return;
  user[-2] = producer;
  user[-1] = other;
}

static __attribute__((noinline)) void avoid_stall(const struct mips_stream *stream, struct item *user,
                                                  const struct item *end, resources late) {
  if (!bring_forward(user, end, late) && user->reads & late_results(stream, user - 1))
    lift_producer(stream, stream->items.items + stream->first_movable, user);
}

void stream_fill_stalls(struct mips_stream *stream, uint32_t end, bool ends_in_jump) {
  const uint8_t *latencies = stream->cpu->processor->latencies;
  struct item *last = stream->items.items + end;
  resources late = 0, later = 0; /* in this cycle, and in the next as well */
  for (struct item *item = stream->items.items + stream->first_movable; item < last; item++) {
    if (unlikely(item->reads & late)) avoid_stall(stream, item, last - ends_in_jump, late);
    unsigned latency = latencies[mips_templates[item->opcode].timing];
    resources written = item->writes & -(resources)(latency > 1);
    late = later | written;
    later = written & -(resources)(latency > 2);
  }
}
