/* What the scheduler's steps share. */
#pragma once

#include "machine/lives.h"
#include "machine/schedule.h"

enum { LONGEST_REGION = 1 << 15, NO_NODE = UINT16_MAX };

static inline uint8_t set_of(const struct life *life) { return life->bank != 0; }

/* Instructions that may be reordered, and a last one that stays. */
struct region {
  uint32_t first, end;
  int32_t live_in[PRESSURE_SETS], peak[PRESSURE_SETS];
  uint8_t kept_specials; /* whose last writes may be read by the last instruction, or after it */
  bool has_groups;
  struct list requests;
};

/* Two nodes whose order the program asked for. */
struct request {
  uint16_t from, to;
};

/* The groups that have one number, by their nodes. Their members come from the node `first` on. */
struct sequence {
  uint32_t id;
  ARRAY(uint16_t) groups;
  uint16_t first;
};

/* `to` must come after `from`. */
struct dependence {
  uint32_t next_in, next_out;
  uint16_t from, to;
  uint16_t latency;
  bool is_data;
};

/* A value whose life ends in the region. */
struct ending {
  uint32_t latest_read;
  uint16_t last_reader;
  uint16_t reader_count, readers; /* of those not placed yet; the second is the xor of their numbers */
  uint16_t definer;               /* or NO_NODE */
  uint8_t size, set;
  bool was_opened; /* for sink.c */
};

struct read {
  uint32_t ending;
  uint32_t previous; /* of the same value, or 0 */
  uint16_t node;
};

/* A list of nodes, the latest first. */
struct link {
  uint32_t next;
  uint16_t node;
  uint16_t passed; /* of a load: the stores that it need not precede */
};

/* An instruction, numbered from its region's first. */
struct schedule_node {
  uint32_t first_in, first_out;
  uint32_t first_read; /* they end where the next node's start */
  uint32_t waiting;    /* for this many dependences */
  struct timing timing;
  int16_t growth[PRESSURE_SETS]; /* the registers that its results take, less those of inputs that have no read */
};

struct scheduler {
  struct machine_code *code;
  const struct pipeline *pipeline;
  struct arena *arena;
  struct life *values; /* a mark is an index in `endings`, counted through all regions */
  ARRAY(struct region) regions;
  ARRAY(struct request) requests;
  uint32_t longest;         /* region */
  uint8_t written_specials; /* in any region */
  bool has_barriers;

  /* The graph of one region. Item 0 of `dependences`, `reads` and `links` is none. */
  const struct region *region;
  uint32_t count;
  struct schedule_node *nodes;
  ARRAY(struct dependence) dependences;
  ARRAY(struct ending) endings;
  ARRAY(struct read) reads;
  ARRAY(struct link) links;
  uint32_t first_ending;
  uint32_t units;  /* a bit for each that its nodes use */
  uint16_t spread; /* its last node with ROLE_SPREAD, or NO_NODE */
  bool has_tuples;

  /* Its new order, so far. */
  uint16_t *order;
  uint32_t placed;
  int32_t live[PRESSURE_SETS], peak[PRESSURE_SETS];
};

#define for_each_edge(edge, scheduler, first, next)                                                          \
  for (const struct dependence *edge##_none = (scheduler)->dependences.items, *edge = edge##_none + (first); \
       (edge) != edge##_none; (edge) = edge##_none + (edge)->next)

#define for_each_in(edge, scheduler, node) for_each_edge (edge, scheduler, (node)->first_in, next_in)
#define for_each_out(edge, scheduler, node) for_each_edge (edge, scheduler, (node)->first_out, next_out)

#define for_each_read(item, scheduler, node)                                            \
  for (const struct read *item = (scheduler)->reads.items + (node)->first_read,         \
                         *item##_end = (scheduler)->reads.items + (node)[1].first_read; \
       (item) < item##_end; (item)++)

static inline const struct instruction *node_instruction(const struct scheduler *scheduler, unsigned node) {
  return &scheduler->code->instructions.items[scheduler->region->first + node];
}

/* For each read of a node that is being placed. Returns the value. */
static inline struct ending *finish_read(struct scheduler *scheduler, const struct read *read) {
  struct ending *ending = &scheduler->endings.items[read->ending];
  ending->readers ^= read->node;
  if (!--ending->reader_count) scheduler->live[ending->set] -= ending->size;
  return ending;
}

/* Then appends it to the new order, and counts what is live after it. */
static inline void append_node(struct scheduler *scheduler, unsigned id) {
  scheduler->order[scheduler->placed++] = (uint16_t)id;
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    scheduler->live[set] += scheduler->nodes[id].growth[set];
    if (scheduler->live[set] > scheduler->peak[set]) scheduler->peak[set] = scheduler->live[set];
  }
}

/* regions.c: cuts the code into regions, and finds what is live in them. */
void find_regions(struct scheduler *scheduler);

/* Most values have one reader. Such a value needs no ending and no read, unless its presence is of interest. */
enum listed_reads { ALL_READS, SHARED_READS };

/* graph.c: builds a region's graph, and starts an empty order. */
void build_graph(struct scheduler *scheduler, const struct region *region, enum listed_reads listed);

/* Each of these places all nodes but the last. The first two are in sink.c, and need ALL_READS; the second adds to
 * `requests`. The third is in latency.c. */
void order_for_pressure(struct scheduler *scheduler);
void order_by_sequence(struct scheduler *scheduler, const struct sequence *sequence);
void order_for_latency(struct scheduler *scheduler, const int32_t budget[PRESSURE_SETS]);

/* groups.c. The first builds the graph as well, and gives the region its requests, which the second carries over to
 * the new order. The third changes the timings of a graph that has a `spread`. */
void order_by_groups(struct scheduler *scheduler, struct region *region);
void renumber_requests(const struct scheduler *scheduler, const struct region *region);
void pace_spread(struct scheduler *scheduler);
