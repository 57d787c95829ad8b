/* Merges neighbouring loads, and neighbouring stores, within a block. Accesses off one base gather in a group until
 * something comes that they cannot move past. A merged load stands where its first part did, and a store where its
 * last did. */
#include "combine/sweep.h"
#include "dag/rebuild.h"
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

enum { MAX_GROUPS = 8, MAX_MEMBERS = 32 };

struct member {
  node_id id;
  int64_t offset;
  uint32_t bytes;
};

struct group {
  node_id base;
  struct access access; /* of all members, but for its alignment */
  bool is_store;
  uint32_t count;
  struct member members[MAX_MEMBERS]; /* by offset */
};

/* One merged access. */
struct access_run {
  node_id base, last;
  struct access access;
  const struct member *members;
  uint32_t count, bytes;
  bool is_pair;   /* two LDS loads of one size that lie apart */
  node_id *words; /* in the new graph */
};

struct merger {
  struct dag *dag;
  struct group groups[MAX_GROUPS]; /* open ones have members */
  uint32_t next_victim;
  ARRAY(struct access_run) runs;
  uint32_t *run_of; /* by node: one more than an index into `runs`, or 0 */
};

static bool is_constant_space(unsigned space) {
  return space == AMDGPU_SPACE_CONSTANT || space == AMDGPU_SPACE_CONSTANT_32;
}

static bool is_constant(struct access access) { return access.is_invariant || is_constant_space(access.space); }

static bool is_mergeable_size(struct access access, uint64_t bytes) {
  if (bytes % 4 || (access.space == AMDGPU_SPACE_LDS && access.align_log2 < 2)) return false;
  if (access.space == AMDGPU_SPACE_LDS)
    return bytes <= 8 || (bytes == 16 && access.align_log2 >= 3) || (bytes == 12 && access.align_log2 >= 4);
  if (is_constant_space(access.space) && access.is_invariant && bytes > 8) return is_pow2(bytes) && bytes <= 64;
  return bytes <= 16;
}

static void add_run(struct merger *merger, struct access_run run) {
  struct dag *dag = merger->dag;
  if (!merger->run_of) merger->run_of = arena_new(dag->arena, uint32_t, dag->node_count);
  run.members = arena_copy(dag->arena, run.members, run.count * sizeof *run.members);
  for (uint32_t i = 0; i < run.count; i++) {
    merger->run_of[run.members[i].id] = merger->runs.count + 1;
    run.last = max_u32(run.last, run.members[i].id);
    unsigned alias_class = node_access(node_at(dag, run.members[i].id)).alias_class;
    run.access.alias_class = join_alias_classes(dag, run.access.alias_class, alias_class);
  }
  array_push(dag->arena, &merger->runs, run);
}

static struct access without_size(struct access access) {
  access.narrow = access.extension = 0;
  return access;
}

/* The longest run that starts with a member. Loads may overlap, and be narrow. */
static struct access_run longest_run(const struct dag *dag, const struct group *group, uint32_t first) {
  const struct member *members = group->members + first;
  struct access_run run = {
      group->base, 0, without_size(node_access(node_at(dag, members->id))), members, 1, members->bytes, false, NULL};
  int64_t end = members->offset + members->bytes;
  for (uint32_t i = 1; first + i < group->count && members[i].offset <= end; i++) {
    if ((members[i].offset - members->offset) % min_u32(members[i].bytes, 4)) break;
    if (members[i].offset + members[i].bytes > end) end = members[i].offset + members[i].bytes;
    if (!is_mergeable_size(run.access, (uint64_t)(end - members->offset))) continue;
    run.count = i + 1;
    run.bytes = (uint32_t)(end - members->offset);
  }
  return run;
}

/* The instruction counts its two offsets in 8 bits, in units of the size or of 64 times that. */
static bool can_pair(struct access_run first, struct access_run second) {
  uint64_t distance = (uint64_t)(second.members->offset - first.members->offset), steps = distance / first.bytes;
  return first.bytes == second.bytes && (first.bytes == 4 || first.bytes == 8) &&
         1U << first.access.align_log2 >= first.bytes && distance % first.bytes == 0 && steps &&
         (steps < 256 || (steps % 64 == 0 && steps / 64 < 256));
}

static void close_group(struct merger *merger, struct group *group) {
  bool has_pairs = group->count > 1 && !group->is_store && group->access.space == AMDGPU_SPACE_LDS;
  struct access_run single = {0};
  for (uint32_t first = 0; first + !has_pairs < group->count;) {
    struct access_run run = longest_run(merger->dag, group, first);
    first += run.count;
    if (run.count > 1) {
      add_run(merger, run);
    } else if (has_pairs && single.count && can_pair(single, run)) {
      struct member both[] = {*single.members, *run.members};
      add_run(merger, (struct access_run){run.base, 0, single.access, both, 2, 2 * run.bytes, true, NULL});
      single.count = 0;
    } else {
      single = run;
    }
  }
  group->count = 0;
}

static bool may_share_memory(unsigned a, unsigned b) {
  return a == b || a == AMDGPU_SPACE_FLAT || b == AMDGPU_SPACE_FLAT;
}

/* Later loads would move up past the access, so where they are is not known yet; earlier stores move down past it. */
static bool is_blocked_by(const struct group *group, bool is_store, struct access access, struct base_offset place,
                          uint32_t bytes) {
  if (!may_share_memory(group->access.space, access.space) || is_constant(group->access) || is_constant(access))
    return false;
  if (!group->is_store) return is_store;
  if (group->base != place.base) return true;
  for (uint32_t i = 0; i < group->count; i++) {
    const struct member *member = &group->members[i];
    if (member->offset < place.offset + bytes && place.offset < member->offset + member->bytes) return true;
  }
  return false;
}

static struct group *group_for(struct merger *merger, node_id base, struct access access, bool is_store) {
  access.align_log2 = access.alias_class = 0;
  struct group *chosen = NULL;
  for (struct group *group = merger->groups; group < merger->groups + MAX_GROUPS; group++) {
    bool is_alike = group->count && group->base == base && group->is_store == is_store &&
                    pack_access(group->access) == pack_access(access);
    if (is_alike && group->count < MAX_MEMBERS) return group;
    if (is_alike || (!group->count && !chosen)) chosen = group;
  }
  if (!chosen) chosen = &merger->groups[merger->next_victim++ % MAX_GROUPS];
  close_group(merger, chosen);
  chosen->base = base;
  chosen->access = access;
  chosen->is_store = is_store;
  return chosen;
}

static void note_access(struct merger *merger, node_id id) {
  const struct dag *dag = merger->dag;
  const struct node *node = node_at(dag, id);
  bool is_store = node->op == OP_STORE;
  struct access access = node_access(node);
  struct base_offset place = address_of(dag, node->in[0]);
  uint32_t bytes = access_bytes(dag, access, is_store ? node_type(dag, node->in[1]) : node->type);
  for (struct group *group = merger->groups; group < merger->groups + MAX_GROUPS; group++)
    if (group->count && is_blocked_by(group, is_store, access, place, bytes)) close_group(merger, group);

  /* Behind a buffer, each dword of a lane's private memory lies apart from the next. */
  if (access.space == AMDGPU_SPACE_PRIVATE && !amdgpu_chip_of(dag->function)->has_flat_scratch) return;
  if (is_store && (access.narrow || bytes % 4)) return;
  if (access.align_log2 < 2 && amdgpu_subtarget_of(dag->function)->aligned_spaces >> access.space & 1) return;
  struct group *group = group_for(merger, place.base, without_size(access), is_store);
  uint32_t at = group->count++;
  for (; at && group->members[at - 1].offset > place.offset; at--) group->members[at] = group->members[at - 1];
  group->members[at] = (struct member){id, place.offset, bytes};
}

static void find_runs(struct merger *merger) {
  struct dag *dag = merger->dag;
  dag_count_uses(dag);
  for (node_id id = 1; id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    if (!op_is(dag, node->op, OP_PINNED) || !dag->uses[id]) continue;
    if ((node->op == OP_LOAD || node->op == OP_STORE) && is_plain_access(node_access(node))) {
      note_access(merger, id);
    } else if (node->op != OP_PARAM && node->op != OP_RESULT) {
      for (struct group *group = merger->groups; group < merger->groups + MAX_GROUPS; group++)
        if (group->count) close_group(merger, group);
    }
  }
}

static node_id run_address(struct rebuild *rebuild, const struct access_run *run) {
  const struct node *first = node_at(&rebuild->old, node_in(&rebuild->old, run->members->id, 0));
  node_id base = rebuild->values[run->base];
  dag_type type = node_type(rebuild->dag, base);
  uint8_t flags = first->op == OP_ADD && first->in[0] == run->base ? first->flags & FLAG_INBOUNDS : 0;
  return dag_make(
      rebuild->dag,
      (struct node){OP_ADD, flags, type, {base, dag_signed_const(rebuild->dag, type, run->members->offset)}});
}

static node_id load_run(struct rebuild *rebuild, const struct access_run *run, dag_type type) {
  node_id address = run_address(rebuild, run);
  if (!run->is_pair) return dag_load(rebuild->dag, type, address, run->access);
  uint32_t distance = (uint32_t)(run->members[1].offset - run->members[0].offset);
  return dag_op(rebuild->dag, OP_GPU_LOAD_PAIR, type, address, pack_access(run->access), distance);
}

static node_id translate(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct merger *merger = rebuild->context;
  if (!merger->run_of[id]) return rebuild_copy(rebuild, id);
  const struct node *node = node_at(&rebuild->old, id);
  struct access_run *run = &merger->runs.items[merger->run_of[id] - 1];
  dag_type type = words_type(dag, run->bytes / 4);
  if (!run->words) {
    run->words = arena_raw(dag->arena, node_id, run->bytes / 4);
    if (node->op == OP_LOAD) amdgpu_to_words(dag, load_run(rebuild, run, type), run->words);
  }
  int64_t offset = address_of(&rebuild->old, node->in[0]).offset - run->members->offset;
  node_id *words = run->words + (run->is_pair && offset ? run->bytes / 2 : offset) / 4;
  if (node->op == OP_LOAD) return amdgpu_load_from_words(dag, node, words, dag_const(dag, TYPE_I32, offset % 4 * 8));
  amdgpu_to_words(dag, rebuild->values[node->in[1]], words);
  if (id != run->last) return *words;
  node_id value = amdgpu_from_words(dag, type, run->words);
  return dag_store(dag, run_address(rebuild, run), value, run->access);
}

void amdgpu_merge_accesses(struct dag *dag) {
  static const struct rebuild_hooks hooks = {.node = translate};
  struct merger *merger = arena_raw(dag->arena, struct merger, 1);
  merger->dag = dag;
  merger->next_victim = 0;
  merger->run_of = NULL;
  memset(&merger->runs, 0, sizeof merger->runs);
  for (uint32_t i = 0; i < MAX_GROUPS; i++) merger->groups[i].count = 0;
  find_runs(merger);
  if (merger->run_of) dag_rebuild(dag, &hooks, merger);
}
