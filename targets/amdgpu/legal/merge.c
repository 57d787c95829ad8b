/* Merges neighbouring loads, and neighbouring stores, within a block; in LDS it also pairs two that lie apart. Accesses
 * off one base gather in a group until something comes that they cannot move past. A merged load stands where its first
 * part did, and a store where its last did. */
#include "combine/sweep.h"
#include "dag/rebuild.h"
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower/buffers.h"
#include "targets/amdgpu/machine/item.h"

enum { MAX_GROUPS = 16, MAX_MEMBERS = 32, RECENT_STORES = 16 };

/* What the members of a group have in common. */
struct key {
  node_id base;                    /* 0 for constant addresses of 32 bits */
  node_id resource, scalar_offset; /* of a buffer, or 0 */
  uint32_t manner;                 /* a buffer's modifiers, or else an access without size, alignment and class */
  uint32_t is_store;
};

struct member {
  node_id id;
  int32_t offset;
  uint32_t bytes;
};

struct group {
  struct key key;
  node_id first;
  struct footprint extent; /* of stores: it covers all members */
  uint32_t count;
  struct member members[MAX_MEMBERS]; /* by offset */
};

/* One merged access. */
struct access_run {
  struct key key;
  node_id last;
  struct access access;
  const struct member *members;
  uint32_t count, bytes;
  uint32_t distance; /* of a pair: from its first half to its second. Else 0. */
  node_id *words;    /* in the new graph */
};

struct recent_store {
  node_id id;
  struct footprint footprint; /* with the earlier stores that may move down to it */
};

struct merger {
  struct dag *dag;
  struct alias_context aliases;
  struct group groups[MAX_GROUPS]; /* open ones have members */
  uint32_t group_count, next_victim;
  struct recent_store stores[RECENT_STORES]; /* a ring */
  uint32_t store_count;
  ARRAY(struct access_run) runs;
  uint32_t *run_of;  /* by node: one more than an index into `runs`, or 0 */
  node_id *follower; /* by load: the one that is wanted in the next register, or 0. May be NULL. */
};

/* Accesses */

static const struct access buffer_access = {.space = AMDGPU_SPACE_GLOBAL, .align_log2 = 2};

static struct access plain_access_of(const struct node *node) {
  struct access access = node->op == OP_EFFECT_INTRINSIC ? buffer_access : node_access(node);
  access.narrow = access.extension = 0;
  return access;
}

static node_id stored_value(const struct dag *dag, const struct node *node) {
  return node->op == OP_STORE ? node->in[1] : node_inputs(dag, node)[AMDGPU_BUFFER_DATA];
}

static struct base_offset place_of(const struct dag *dag, const struct node *node) {
  if (node->op == OP_EFFECT_INTRINSIC) return amdgpu_buffer_place(dag, node_inputs(dag, node)[AMDGPU_BUFFER_OFFSET]);
  const struct node *address = node_at(dag, node->in[0]);
  bool is_in_lds = node_access(node).space == AMDGPU_SPACE_LDS;
  return is_in_lds && address->op != OP_ADD ? amdgpu_buffer_place(dag, node->in[0]) : address_of(dag, node->in[0]);
}

/* Runs */

static bool is_constant_space(unsigned space) {
  return space == AMDGPU_SPACE_CONSTANT || space == AMDGPU_SPACE_CONSTANT_32;
}

static bool is_mergeable_size(struct access access, uint64_t bytes) {
  if (access.space == AMDGPU_SPACE_REGION) return false;
  if (bytes % 4 || (access.space == AMDGPU_SPACE_LDS && access.align_log2 < 2)) return false;
  if (access.space == AMDGPU_SPACE_LDS)
    return bytes <= 8 || (bytes == 16 && access.align_log2 >= 3) || (bytes == 12 && access.align_log2 >= 4);
  if (is_constant_space(access.space) && access.is_invariant && bytes > 8) return is_pow2(bytes) && bytes <= 64;
  return bytes <= 16;
}

static void add_run(struct merger *merger, struct access_run run) {
  struct dag *dag = merger->dag;
  struct arena *scratch = dag->arena->scratch;
  if (!merger->run_of) merger->run_of = arena_new(scratch, uint32_t, dag->node_count);
  run.members = arena_copy(scratch, run.members, run.count * sizeof *run.members);
  for (uint32_t i = 0; i < run.count; i++) {
    merger->run_of[run.members[i].id] = merger->runs.count + 1;
    run.last = max_u32(run.last, run.members[i].id);
    unsigned alias_class = plain_access_of(node_at(dag, run.members[i].id)).alias_class;
    run.access.alias_class = join_alias_classes(dag, run.access.alias_class, alias_class);
  }
  array_push(scratch, &merger->runs, run);
}

/* The longest run that starts with a member. Loads may overlap, and be narrow. */
static struct access_run longest_run(const struct dag *dag, const struct group *group, uint32_t first) {
  const struct member *members = group->members + first;
  struct access_run run = {group->key, .access = plain_access_of(node_at(dag, members->id)), members, 1,
                           members->bytes};
  int64_t end = (int64_t)members->offset + members->bytes;
  for (uint32_t i = 1; first + i < group->count && members[i].offset <= end; i++) {
    if ((uint32_t)(members[i].offset - members->offset) % min_u32(members[i].bytes, 4)) break;
    if ((int64_t)members[i].offset + members[i].bytes > end) end = (int64_t)members[i].offset + members[i].bytes;
    if (!is_mergeable_size(run.access, (uint64_t)(end - members->offset))) continue;
    run.count = i + 1;
    run.bytes = (uint32_t)(end - members->offset);
  }
  return run;
}

/* The instruction counts its two offsets in 8 bits, in units of the size or of 64 times that. */
static bool can_pair(const struct access_run *first, const struct access_run *second) {
  uint32_t distance = (uint32_t)(second->members->offset - first->members->offset), steps = distance / first->bytes;
  if (first->bytes != second->bytes || (first->bytes != 4 && first->bytes != 8)) return false;
  if (1U << first->access.align_log2 < first->bytes || distance % first->bytes || !steps) return false;
  return steps < 256 || (steps % 64 == 0 && steps / 64 < 256);
}

/* Leaves both runs empty. */
static void add_pair(struct merger *merger, struct access_run *first, struct access_run *second) {
  struct member members[MAX_MEMBERS];
  memcpy(members, first->members, first->count * sizeof *members);
  memcpy(members + first->count, second->members, second->count * sizeof *members);
  first->distance = (uint32_t)(second->members->offset - first->members->offset);
  first->members = members;
  first->count += second->count;
  first->bytes += second->bytes;
  add_run(merger, *first);
  *first = *second = (struct access_run){0};
}

/* Loads that go into one tuple come first, as any other pair must be copied apart. */
static void pair_runs(struct merger *merger, struct access_run *runs, const struct access_run *end) {
  for (struct access_run *run = runs; merger->follower && run < end; run++) {
    node_id wanted = run->count ? merger->follower[run->members->id] : 0;
    for (struct access_run *other = run + 1; wanted && other < end && run->count; other++)
      if (other->count && other->members->id == wanted && can_pair(run, other)) add_pair(merger, run, other);
  }
  for (struct access_run *run = runs, *waiting = NULL; run < end; run++) {
    if (!run->count) continue;
    if (waiting && waiting->count && can_pair(waiting, run)) add_pair(merger, waiting, run);
    waiting = run;
  }
}

static void close_group(struct merger *merger, struct group *group) {
  struct access_run runs[MAX_MEMBERS], *end = runs;
  for (uint32_t first = 0; group->count > 1 && first < group->count; first += end++->count)
    *end = longest_run(merger->dag, group, first);
  if (!group->key.resource && unpack_access(group->key.manner).space == AMDGPU_SPACE_LDS) pair_runs(merger, runs, end);
  for (const struct access_run *run = runs; run < end; run++)
    if (run->count > 1) add_run(merger, *run);
  group->count = 0;
}

static void close_all_groups(struct merger *merger) {
  for (uint32_t i = 0; i < merger->group_count; i++) close_group(merger, &merger->groups[i]);
  merger->group_count = merger->store_count = 0;
}

/* Groups */

static bool have_same_base(const struct key *a, const struct key *b) {
  return a->base == b->base && a->resource == b->resource && a->scalar_offset == b->scalar_offset;
}

/* Whether a group's stores cannot move down past an access. */
static bool is_blocked_by(const struct merger *merger, const struct group *group, const struct key *key,
                          const struct member *access, const struct footprint *footprint) {
  if (!have_same_base(&group->key, key) || group->extent.access.space != footprint->access.space)
    return may_alias(&merger->aliases, &group->extent, footprint);
  for (const struct member *member = group->members; member != group->members + group->count; member++)
    if (member->offset < (int64_t)access->offset + access->bytes &&
        access->offset < (int64_t)member->offset + member->bytes)
      return true;
  return false;
}

/* Whether a load can move up to the node `to`. */
static bool can_move_up(const struct merger *merger, const struct footprint *load, node_id to) {
  if (is_read_only(&merger->aliases, load->access)) return true;
  for (uint32_t age = 1; age <= merger->store_count; age++) {
    if (age > RECENT_STORES) return false;
    const struct recent_store *store = &merger->stores[(merger->store_count - age) % RECENT_STORES];
    if (store->id < to) break;
    if (may_alias(&merger->aliases, load, &store->footprint)) return false;
  }
  return true;
}

static struct group *group_for(struct merger *merger, const struct key *key, const struct footprint *footprint) {
  struct group *chosen = NULL;
  for (struct group *group = merger->groups; group < merger->groups + merger->group_count; group++) {
    if (!group->count) {
      chosen = group;
    } else if (memcmp(&group->key, key, sizeof *key) == 0) {
      if (group->count < MAX_MEMBERS && (key->is_store || can_move_up(merger, footprint, group->first))) return group;
      chosen = group;
      break;
    }
  }
  if (!chosen && merger->group_count < MAX_GROUPS) {
    chosen = &merger->groups[merger->group_count++];
    chosen->count = 0;
  }
  if (!chosen) chosen = &merger->groups[merger->next_victim++ % MAX_GROUPS];
  close_group(merger, chosen);
  chosen->key = *key;
  return chosen;
}

static struct footprint covering(struct dag *dag, struct footprint a, const struct footprint *b) {
  int64_t end = (int64_t)a.offset + a.bytes, other_end = (int64_t)b->offset + b->bytes;
  if (a.base != b->base) a.base = 0;
  if (b->offset < a.offset) a.offset = b->offset;
  a.bytes = (uint32_t)((end > other_end ? end : other_end) - a.offset);
  a.access.alias_class = join_alias_classes(dag, a.access.alias_class, b->access.alias_class);
  return a;
}

/* Returns its group's footprint. */
static struct footprint join_group(struct merger *merger, const struct key *key, struct member member,
                                   const struct footprint *footprint) {
  struct group *group = group_for(merger, key, footprint);
  if (!group->count) group->first = member.id;
  group->extent = group->count && key->is_store ? covering(merger->dag, group->extent, footprint) : *footprint;
  uint32_t at = group->count++;
  for (; at && group->members[at - 1].offset > member.offset; at--) group->members[at] = group->members[at - 1];
  group->members[at] = member;
  return group->extent;
}

static void note_access(struct merger *merger, node_id id, struct key key, struct footprint footprint, bool may_merge) {
  struct base_offset place = place_of(merger->dag, node_at(merger->dag, id));
  struct member member = {id, (int32_t)place.offset, footprint.bytes};
  key.base = place.base;
  for (struct group *group = merger->groups; merger->store_count && group < merger->groups + merger->group_count;
       group++)
    if (group->count && group->key.is_store && is_blocked_by(merger, group, &key, &member, &footprint))
      close_group(merger, group);
  if (may_merge) footprint = join_group(merger, &key, member, &footprint);
  if (key.is_store) merger->stores[merger->store_count++ % RECENT_STORES] = (struct recent_store){id, footprint};
}

static void note_plain_access(struct merger *merger, node_id id) {
  const struct dag *dag = merger->dag;
  const struct node *node = node_at(dag, id);
  struct footprint footprint = node_footprint(dag, node);
  struct access manner = plain_access_of(node);
  manner.align_log2 = manner.alias_class = 0;
  bool is_store = node->op == OP_STORE;
  /* Behind a buffer, each dword of a lane's private memory lies apart from the next. */
  bool is_swizzled = manner.space == AMDGPU_SPACE_PRIVATE && !amdgpu_chip_of(dag->function)->has_flat_scratch;
  bool is_partial = is_store && (footprint.access.narrow || footprint.bytes % 4);
  bool is_misaligned =
      footprint.access.align_log2 < 2 && amdgpu_subtarget_of(dag->function)->aligned_spaces >> manner.space & 1;
  note_access(merger, id, (struct key){.manner = pack_access(manner), .is_store = is_store}, footprint,
              !is_swizzled && !is_partial && !is_misaligned);
}

static void note_buffer_access(struct merger *merger, node_id id) {
  const struct dag *dag = merger->dag;
  const struct node *node = node_at(dag, id);
  const node_id *in = node_inputs(dag, node);
  struct key key = {0, in[AMDGPU_BUFFER_RESOURCE], in[AMDGPU_BUFFER_SCALAR_OFFSET],
                    node_in(dag, in[AMDGPU_BUFFER_MODIFIERS], 0), node->type == TYPE_VOID};
  uint32_t bytes = type_bytes(dag, key.is_store ? node_type(dag, stored_value(dag, node)) : node->type);
  note_access(merger, id, key, (struct footprint){.bytes = bytes, .access = buffer_access}, true);
}

/* Matrix and cross-lane instructions are effects only because they depend on the active lanes. */
static bool leaves_memory_alone(const struct node *node) {
  if (node->op != OP_EFFECT_INTRINSIC) return node->op == OP_PARAM || node->op == OP_RESULT;
  return node->in[2] == AMDGPU_BALLOT || is_vector_alu(amdgpu_row(node->in[2]));
}

static node_id lds_load_behind(const struct dag *dag, node_id id) {
  if (node_op(dag, id) == OP_BITCAST) id = node_in(dag, id, 0);
  return node_op(dag, id) == OP_LOAD && node_access(node_at(dag, id)).space == AMDGPU_SPACE_LDS ? id : 0;
}

static void find_followers(struct merger *merger) {
  const struct dag *dag = merger->dag;
  for (node_id id = 1; id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    if (node->op != OP_BUILD_VECTOR || !dag->uses[id]) continue;
    for (uint32_t lane = 0; lane + 1 < type_lanes(dag, node->type); lane += 2) {
      node_id first = lds_load_behind(dag, node_inputs(dag, node)[lane]);
      if (!first) continue;
      if (!merger->follower) merger->follower = arena_new(dag->arena->scratch, node_id, dag->node_count);
      merger->follower[first] = lds_load_behind(dag, node_inputs(dag, node)[lane + 1]);
    }
  }
}

static void find_runs(struct merger *merger) {
  struct dag *dag = merger->dag;
  dag_bound_uses(dag);
  find_followers(merger);
  for (node_id id = 1; id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    if (!op_is(dag, node->op, OP_PINNED) || !dag->uses[id]) continue;
    if ((node->op == OP_LOAD || node->op == OP_STORE) && is_plain_access(node_access(node)))
      note_plain_access(merger, id);
    else if (amdgpu_is_plain_buffer_access(dag, node))
      note_buffer_access(merger, id);
    else if (!leaves_memory_alone(node))
      close_all_groups(merger);
  }
}

/* The new graph */

/* A pair's offsets reach only 255 steps, so pairs further out share bases at round distances. Returns 0 for others. */
static int32_t nearer_base(const struct access_run *run) {
  uint32_t unit = run->bytes / 2, steps = run->distance / unit, offset = (uint32_t)run->members->offset;
  if (!run->distance || steps > UINT8_MAX || run->members->offset < 0 || offset % unit) return 0;
  bool is_strided = offset / unit % 64 == 0 && steps % 64 == 0;
  if (offset / unit + steps <= UINT8_MAX || is_strided) return 0;
  return (int32_t)(offset - offset % (unit << log2_floor(256 - steps)));
}

static node_id run_address(struct rebuild *rebuild, const struct access_run *run) {
  if (!run->key.base) return dag_const(rebuild->dag, TYPE_I32, (uint32_t)run->members->offset);
  const struct node *first = node_at(&rebuild->old, run->members->id);
  const struct node *sum = node_at(&rebuild->old, first->op == OP_EFFECT_INTRINSIC ? 0 : first->in[0]);
  uint8_t flags = sum->op == OP_ADD && sum->in[0] == run->key.base ? sum->flags & FLAG_INBOUNDS : 0;
  node_id base = rebuild->values[run->key.base];
  dag_type type = node_type(rebuild->dag, base);
  int32_t step = nearer_base(run);
  node_id offset = dag_signed_const(rebuild->dag, type, run->members->offset - step);
  if (!step) return dag_make(rebuild->dag, (struct node){OP_ADD, flags, type, {base, offset}});
  base = dag_binary(rebuild->dag, OP_ADD, base, dag_signed_const(rebuild->dag, type, step));
  return dag_make_exactly(rebuild->dag, (struct node){OP_ADD, flags, type, {base, offset}});
}

/* `value` is 0 for a load. */
static node_id access_buffer(struct rebuild *rebuild, const struct access_run *run, node_id value) {
  struct dag *dag = rebuild->dag;
  uint32_t words = run->bytes / 4;
  node_id inputs[] = {[AMDGPU_BUFFER_RESOURCE] = rebuild->values[run->key.resource],
                      [AMDGPU_BUFFER_OFFSET] = run_address(rebuild, run),
                      [AMDGPU_BUFFER_SCALAR_OFFSET] = rebuild->values[run->key.scalar_offset],
                      [AMDGPU_BUFFER_DATA] = value};
  inputs[AMDGPU_BUFFER_MODIFIERS] = dag_const(dag, TYPE_I32, run->key.manner);
  return dag_make_list(dag, OP_EFFECT_INTRINSIC, value ? TYPE_VOID : words_type(dag, words), inputs,
                       AMDGPU_BUFFER_DATA + !!value,
                       (value ? AMDGPU_BUFFER_STORE_DWORD : AMDGPU_BUFFER_LOAD_DWORD) + words - 1);
}

static node_id load_run(struct rebuild *rebuild, const struct access_run *run) {
  if (run->key.resource) return access_buffer(rebuild, run, 0);
  dag_type type = words_type(rebuild->dag, run->bytes / 4);
  node_id address = run_address(rebuild, run);
  if (!run->distance) return dag_load(rebuild->dag, type, address, run->access);
  return dag_op(rebuild->dag, OP_GPU_LOAD_PAIR, type, address, pack_access(run->access), run->distance);
}

static node_id store_run(struct rebuild *rebuild, const struct access_run *run) {
  struct dag *dag = rebuild->dag;
  uint32_t words = run->distance ? run->bytes / 8 : run->bytes / 4;
  node_id value = amdgpu_from_words(dag, words_type(dag, words), run->words);
  if (run->key.resource) return access_buffer(rebuild, run, value);
  node_id address = run_address(rebuild, run);
  if (!run->distance) return dag_store(dag, address, value, run->access);
  node_id second = amdgpu_from_words(dag, words_type(dag, words), run->words + words);
  node_id inputs[] = {address, value, second, dag_const(dag, TYPE_I32, run->distance)};
  return dag_make_list(dag, OP_GPU_STORE_PAIR, TYPE_VOID, inputs, COUNT_OF(inputs), pack_access(run->access));
}

static node_id translate(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct merger *merger = rebuild->context;
  if (!merger->run_of[id]) return amdgpu_split_node(rebuild, id);
  const struct node *node = node_at(&rebuild->old, id);
  struct access_run *run = &merger->runs.items[merger->run_of[id] - 1];
  if (!run->words) {
    run->words = arena_raw(dag->arena->scratch, node_id, run->bytes / 4);
    if (!run->key.is_store) amdgpu_to_words(dag, load_run(rebuild, run), run->words);
  }
  uint32_t offset = (uint32_t)(place_of(&rebuild->old, node).offset - run->members->offset);
  if (run->distance && offset >= run->distance) offset -= run->distance - run->bytes / 2;
  node_id *words = run->words + offset / 4;
  if (node->op == OP_LOAD) return amdgpu_load_from_words(dag, node, words, dag_const(dag, TYPE_I32, offset % 4 * 8ULL));
  if (!run->key.is_store) return amdgpu_from_words(dag, node->type, words);
  amdgpu_to_words(dag, rebuild->values[stored_value(&rebuild->old, node)], words);
  return id == run->last ? store_run(rebuild, run) : *words;
}

static bool keeps(const struct dag *dag, const struct node *node) {
  return node->op != OP_LOAD && node->op != OP_STORE && node->op != OP_EFFECT_INTRINSIC &&
         amdgpu_stays_whole(dag, node);
}

/* Its copy of the graph also splits 64-bit operations, which saves another. */
void amdgpu_merge_accesses(struct dag *dag) {
  static const struct rebuild_hooks hooks = {.node = translate, .keeps = keeps};
  struct merger *merger = arena_raw(dag->arena->scratch, struct merger, 1);
  merger->dag = dag;
  merger->aliases = dag_alias_context(dag);
  merger->group_count = merger->next_victim = merger->store_count = 0;
  merger->run_of = merger->follower = NULL;
  memset(&merger->runs, 0, sizeof merger->runs);
  find_runs(merger);
  if (!merger->run_of) return;
  dag_rebuild(dag, &hooks, merger);
  amdgpu_lowering_of(dag)->is_split = true;
}
