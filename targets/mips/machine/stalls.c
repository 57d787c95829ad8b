/* Keeps a slow result apart from its first use, where an instruction close by can go between them. This is all the
 * scheduling that code outside loops gets, and it also serves reloads and epilogues. */
#include "targets/mips/machine/stream.h"
#include "targets/mips/timing.h"

enum { SEARCH_WINDOW = 5, FIXED = ITEM_STAYS | ITEM_FRAME | ITEM_FROM_START };

static unsigned latency_of(const struct mips_stream *stream, const struct item *item) {
  return stream->cpu->processor->latencies[mips_row(item->opcode)->timing];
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

void stream_fill_stalls(struct mips_stream *stream, uint32_t end, bool ends_in_jump) {
  struct item *first = stream->items.items + stream->first_movable, *last = stream->items.items + end;
  resources late = 0, later = 0; /* in this cycle, and in the next as well */
  for (struct item *item = first; item < last; item++) {
    if (unlikely(item->reads & late) && !bring_forward(item, last - ends_in_jump, late) &&
        item->reads & late_results(stream, item - 1))
      lift_producer(stream, first, item);
    unsigned latency = latency_of(stream, item);
    late = later | (latency > 1 ? item->writes : 0);
    later = latency > 2 ? item->writes : 0;
  }
}
