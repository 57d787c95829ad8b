/* Moves each load, with what computes its address, up to the loads before it, so that their latencies overlap each
 * other and the arithmetic between them. A cluster's reach and size are bounded, which bounds both the time that this
 * takes and the registers that it costs. */
#include "targets/amdgpu/machine/emit.h"
#include "targets/amdgpu/machine/item.h"

enum { REACH = 32, MOST_UNITS = 16 };
enum { IN_LDS = 1 << 0, IN_GLOBAL = 1 << 1, IN_SCRATCH = 1 << 2 };

struct cluster {
  struct machine_code *code;
  uint32_t *marks; /* by virtual register: `stamp` if the moving load needs it, and `loaded` if the cluster loads it */
  uint32_t stamp, loaded;
  uint32_t end;      /* the instruction after its last load */
  unsigned units[2]; /* that it loads, by bank */
  unsigned stored;   /* the memory that is written after its end */
};

static unsigned memory_of(const struct amdgpu_row *row) {
  switch (row->encoding) {
  case ENCODING_SMEM: return 0;
  case ENCODING_DS: return IN_LDS;
  case ENCODING_GLOBAL: return IN_GLOBAL;
  case ENCODING_PRIVATE: return IN_SCRATCH;
  default: return IN_LDS | IN_GLOBAL | IN_SCRATCH;
  }
}

static void start_cluster(struct cluster *cluster, uint32_t end) {
  cluster->end = end;
  cluster->loaded = ++cluster->stamp;
  cluster->units[AMDGPU_SCALAR] = cluster->units[AMDGPU_VECTOR] = cluster->stored = 0;
}

/* False if the instruction cannot move, or waits for the cluster. */
static bool want_sources(struct cluster *cluster, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(cluster->code, instruction);
  for (unsigned i = 0; i < instruction->operand_count; i++) {
    if (operands[i].kind == OPERAND_REGISTER && operands[i].reg != AMDGPU_NULL) return false;
    if (operands[i].kind != OPERAND_VREG || i < instruction->def_count) continue;
    if (cluster->marks[operands[i].value] == cluster->loaded) return false;
    cluster->marks[operands[i].value] = cluster->stamp;
  }
  return true;
}

static bool is_wanted(const struct cluster *cluster, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(cluster->code, instruction);
  for (unsigned i = 0; i < instruction->def_count; i++)
    if (operands[i].kind == OPERAND_VREG && cluster->marks[operands[i].value] == cluster->stamp) return true;
  return false;
}

/* A bit for the load and each instruction that must move with it, counted from the cluster's end; 0 if it must stay. */
static uint64_t find_movers(struct cluster *cluster, uint32_t load) {
  const struct machine_code *code = cluster->code;
  uint64_t movers = 1ULL << (load - cluster->end);
  bool scc_moves = false, scc_stays = false;
  cluster->stamp++;
  if (!want_sources(cluster, &code->instructions.items[load])) return 0;
  for (uint32_t at = load; at-- > cluster->end;) {
    const struct instruction *instruction = &code->instructions.items[at];
    uint32_t properties = opcode_info(code->target, instruction->opcode)->properties;
    bool moves = is_wanted(cluster, instruction) || (scc_moves && properties & AMDGPU_SETS_SCC);
    if (moves && (properties & (OPCODE_LOADS | OPCODE_STORES) || !want_sources(cluster, instruction))) return 0;
    if (properties & AMDGPU_SETS_SCC) {
      if (moves && scc_stays) return 0;
      scc_moves = scc_stays = false;
    }
    if (properties & AMDGPU_READS_SCC) *(moves ? &scc_moves : &scc_stays) = true;
    movers |= (uint64_t)moves << (at - cluster->end);
  }
  return scc_moves || scc_stays ? 0 : movers;
}

static void move_up(struct cluster *cluster, uint64_t movers) {
  struct instruction *instructions = cluster->code->instructions.items, staying[REACH];
  unsigned count = 0;
  for (uint32_t at = cluster->end; movers; movers >>= 1, at++)
    *(movers & 1 ? &instructions[cluster->end++] : &staying[count++]) = instructions[at];
  memcpy(instructions + cluster->end, staying, count * sizeof *staying);
}

/* With XNACK, a load that overwrote its own address would need an s_nop between it and its neighbour. */
static void keep_addresses(struct machine_code *code, const struct instruction *load) {
  const struct instruction *before = load - 1;
  if (!(opcode_info(code->target, before->opcode)->properties & OPCODE_LOADS) || before->opcode < M_FIRST_TARGET ||
      !before->def_count)
    return;
  const struct amdgpu_row *first = amdgpu_row(before->opcode), *second = amdgpu_row(load->opcode);
  if (first->encoding != second->encoding || first->encoding == ENCODING_DS) return;
  instruction_operands(code, before)->flags |= OPERAND_EARLY;
  instruction_operands(code, load)->flags |= OPERAND_EARLY;
}

static void add_load(struct cluster *cluster, uint32_t at) {
  struct machine_code *code = cluster->code;
  const struct amdgpu_row *row = amdgpu_row(code->instructions.items[at].opcode);
  vreg_id result = instruction_operands(code, &code->instructions.items[at])->value;
  unsigned bank = amdgpu_is_vector_class(code->classes.items[result]),
           units = amdgpu_class_units(code->classes.items[result]);
  bool may_join =
      at - cluster->end < REACH && cluster->units[bank] + units <= MOST_UNITS && !(cluster->stored & memory_of(row));
  uint64_t movers = may_join ? find_movers(cluster, at) : 0;
  if (movers)
    move_up(cluster, movers);
  else
    start_cluster(cluster, at + 1);
  cluster->units[bank] += units;
  cluster->marks[result] = cluster->loaded;
  if (amdgpu_may_replay(amdgpu_subtarget_of(code->function)))
    keep_addresses(code, &code->instructions.items[cluster->end - 1]);
}

void amdgpu_cluster_loads(struct machine_code *code) {
  struct cluster cluster = {.code = code, .marks = arena_new(code->arena->scratch, uint32_t, code->classes.count)};
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    start_cluster(&cluster, block->first);
    for (uint32_t at = block->first; at < block->end; at++) {
      const struct instruction *instruction = &code->instructions.items[at];
      uint32_t properties = opcode_info(code->target, instruction->opcode)->properties;
      if (likely(!(properties & (OPCODE_LOADS | OPCODE_STORES | OPCODE_EFFECT))) && instruction->opcode != M_ENTRY)
        continue;
      if (instruction->opcode < M_FIRST_TARGET || properties & OPCODE_EFFECT ||
          instruction->flags & INSTRUCTION_ORDERED)
        start_cluster(&cluster, at + 1);
      else if (properties & OPCODE_STORES)
        cluster.stored |= memory_of(amdgpu_row(instruction->opcode));
      else
        add_load(&cluster, at);
    }
  }
}
