/* Keeps a slow result apart from its first use, where an instruction close by can go between them. This is all the
 * scheduling that code outside loops gets, and it also serves reloads and epilogues. */
#include "targets/mips/machine/stream.h"
#include "targets/mips/timing.h"

enum { SEARCH_WINDOW = 5, FIXED = ITEM_STAYS | ITEM_FRAME | ITEM_FROM_START };

static inline resources late_results(const struct mips_stream *stream, const struct item *item) {
  return item->writes & (resources)stream->is_late[mips_timings[item->opcode]][0];
}

/* Moves a later item to `place`, if there is one that does not read what is `late`, as the one there does. */
static inline bool bring_forward(struct item *place, const struct item *end, resources late) {
  if (place->flags & FIXED) return false;
  if (end - place > SEARCH_WINDOW) end = place + SEARCH_WINDOW + 1;
  resources unready = late | place->writes, touched = place->reads | place->writes;
  for (struct item *item = place + 1; item < end && !(item->flags & FIXED); item++) {
    if (!(item->reads & unready) && !(item->writes & touched)) {
      struct item found = *item;
      for (; item > place; item--) item[0] = item[-1];
      *place = found;
      return true;
    }
    unready |= item->writes;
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

static inline void avoid_stall(const struct mips_stream *stream, struct item *user, const struct item *end,
                               resources late) {
  if (!bring_forward(user, end, late) && user->reads & late_results(stream, user - 1))
    lift_producer(stream, stream->items.items + stream->first_movable, user);
}

void stream_learn_latencies(struct mips_stream *stream) {
  for (unsigned timing = 0; timing < MIPS_TIMING_COUNT; timing++) {
    stream->is_late[timing][0] = stream->cpu->processor->latencies[timing] > 1 ? -1 : 0;
    stream->is_late[timing][1] = stream->cpu->processor->latencies[timing] > 2 ? -1 : 0;
  }
}

void stream_fill_stalls(struct mips_stream *stream, uint32_t end, bool ends_in_jump) {
  struct item *last = stream->items.items + end;
  resources late = 0, later = 0; /* in this cycle, and in the next as well */
  for (struct item *item = stream->items.items + stream->first_movable; item < last; item++) {
    if (unlikely(item->reads & late)) avoid_stall(stream, item, last - ends_in_jump, late);
    const int8_t *is_late = stream->is_late[mips_timings[item->opcode]];
    late = later | (item->writes & (resources)is_late[0]);
    later = item->writes & (resources)is_late[1];
  }
}
