/* Barriers, and the global wave sync. The meanings are those of the ISA guides' pseudocode; that of named barriers,
 * which RDNA 4's guide lacks, follows the operands that llc gives them. */
#include "wave.h"

enum { WORKGROUP_BARRIER = -1 };

#define for_each_wave(wave, group) \
  for (struct wave * (wave) = (group)->waves; (wave) < (group)->waves + (group)->wave_count; (wave)++)

/* The workgroup's barrier */

/* It opens when every wave has signalled it or ended. */
static bool barrier_is_open(const struct wave *waiter) {
  for_each_wave(wave, waiter->group) if (wave->state != ENDED &&
                                         wave->barriers_signalled <= waiter->barriers_passed) return false;
  return true;
}

bool open_barriers(struct workgroup *group) {
  const struct wave *stuck = NULL;
  bool running = false;
  for_each_wave(wave, group) {
    if (wave->state == AT_BARRIER && barrier_is_open(wave)) {
      wave->state = RUNNING;
      wave->barriers_passed++;
    }
    if (wave->state != RUNNING && wave->state != ENDED) stuck = wave;
    running |= wave->state == RUNNING;
  }
  if (stuck && !running) refuse(stuck, "it waits for a barrier that is never signalled");
  return running;
}

static void barrier(struct wave *wave, UNUSED const struct instruction *instruction) {
  wave->barriers_signalled++;
  wave->state = AT_BARRIER;
}

static unsigned count_signals(const struct wave *asker) {
  unsigned signals = 0;
  for_each_wave(wave, asker->group) signals += wave->barriers_signalled > asker->barriers_passed;
  return signals;
}

static void signal_workgroup(struct wave *wave, const struct instruction *instruction) {
  if (wave->barriers_signalled > wave->barriers_passed) refuse(wave, "it signals a barrier twice without waiting");
  write_operand(wave, &instruction->results[0], 0, !count_signals(wave));
  wave->barriers_signalled++;
}

/* Named barriers */

/* M0 has the number in its low bits, and from bit 16 any count of members. */
static int32_t barrier_number(struct wave *wave, const struct instruction *instruction) {
  uint32_t value = read_operand(wave, &instruction->sources[0], 0);
  return (int32_t)(instruction->sources[0].count ? field(value, 0, 6) : value);
}

static unsigned new_members(const struct wave *wave, const struct instruction *instruction) {
  return instruction->sources[0].count ? field(wave->scalars[M0], 16, 7) : 0;
}

static struct named_barrier *named(struct wave *wave, int32_t number) {
  if (number < 1 || number > NAMED_BARRIERS) refuse(wave, "there is no barrier %d", number);
  return &wave->group->barriers[number];
}

static void open_if_complete(struct wave *signaller, unsigned number) {
  struct named_barrier *state = named(signaller, (int32_t)number);
  if (state->signals < state->members) return;
  state->signals = 0;
  for_each_wave(wave, signaller->group) {
    if (wave->joined_barrier != number) continue;
    wave->has_joined_barrier_opened = wave->state != AT_NAMED_BARRIER;
    if (wave->state == AT_NAMED_BARRIER) wave->state = RUNNING;
  }
}

static void signal_barrier(struct wave *wave, const struct instruction *instruction) {
  int32_t number = barrier_number(wave, instruction);
  if (number == WORKGROUP_BARRIER) {
    signal_workgroup(wave, instruction);
    return;
  }
  struct named_barrier *state = named(wave, number);
  if (new_members(wave, instruction)) state->members = new_members(wave, instruction);
  if (!state->members) refuse(wave, "it signals a barrier that has no members");
  write_operand(wave, &instruction->results[0], 0, !state->signals++);
  open_if_complete(wave, number);
}

/* Any number from 0 stands for the barrier that the wave has joined. */
static void await_barrier(struct wave *wave, const struct instruction *instruction) {
  int64_t number = sign_extend(instruction->word, 16);
  if (number == WORKGROUP_BARRIER) {
    wave->state = AT_BARRIER;
    return;
  }
  if (number < 0 || !wave->joined_barrier) refuse(wave, "it waits for a barrier that it has not joined");
  if (!wave->has_joined_barrier_opened) wave->state = AT_NAMED_BARRIER;
  wave->has_joined_barrier_opened = false;
}

static void start_barrier(struct wave *wave, const struct instruction *instruction) {
  *named(wave, barrier_number(wave, instruction)) = (struct named_barrier){new_members(wave, instruction), 0};
}

static void join_barrier(struct wave *wave, const struct instruction *instruction) {
  wave->joined_barrier = barrier_number(wave, instruction);
  wave->has_joined_barrier_opened = false;
}

static void leave_barrier(struct wave *wave, const struct instruction *instruction) {
  unsigned number = wave->joined_barrier;
  struct named_barrier *state = named(wave, (int32_t)number);
  wave->joined_barrier = 0;
  write_operand(wave, &instruction->results[0], 0, !--state->members);
  open_if_complete(wave, number);
}

static void get_state(struct wave *wave, const struct instruction *instruction) {
  int32_t number = barrier_number(wave, instruction);
  unsigned waves = wave->group->wave_count;
  struct named_barrier state =
      number == WORKGROUP_BARRIER ? (struct named_barrier){waves, count_signals(wave) % waves} : *named(wave, number);
  write_operand(wave, &instruction->results[0], 0, state.signals << 16 | state.members << 4 | 1);
}

/* The global wave sync. Workgroups run one after another, so only the waves of one can meet. */

static unsigned resource_of(const struct wave *wave, const struct instruction *instruction) {
  return (field(wave->scalars[M0], 16, 6) + instruction->modifiers[MOD_OFFSET]) % SYNC_RESOURCES;
}

static int32_t first_value(struct wave *wave, const struct instruction *instruction) {
  uint64_t lanes = active_lanes(wave);
  return (int32_t)field(read_operand(wave, &instruction->sources[0], lanes ? __builtin_ctzll(lanes) : 0), 0, 16);
}

static void queue(struct wave *wave, unsigned resource) {
  wave->state = AT_WAVE_SYNC;
  wave->awaited_resource = resource;
}

/* Returns how many of the `most` were not needed. */
static int32_t release(struct workgroup *group, unsigned resource, int32_t most) {
  for_each_wave(wave, group) {
    if (!most || wave->state != AT_WAVE_SYNC || wave->awaited_resource != resource) continue;
    wave->state = RUNNING;
    most--;
  }
  return most;
}

static void synchronize(struct wave *wave, const struct instruction *instruction) {
  const char *name = instruction->name + strlen("ds_gws_");
  unsigned resource = resource_of(wave, instruction);
  int32_t *counter = &wave->dispatch->sync_counters[resource];
  if (matches("init", name)) {
    *counter = first_value(wave, instruction);
  } else if (matches("sema_v sema_br", name)) {
    *counter += release(wave->group, resource, matches("sema_v", name) ? 1 : first_value(wave, instruction));
  } else if (matches("sema_release_all", name)) {
    release(wave->group, resource, INT32_MAX);
  } else if (matches("sema_p", name)) {
    if (*counter)
      --*counter;
    else
      queue(wave, resource);
  } else if (*counter) {
    --*counter;
    queue(wave, resource);
  } else {
    *counter = first_value(wave, instruction);
    release(wave->group, resource, INT32_MAX);
  }
}

const struct opcode synchronizing_opcodes[] = {
    {"s_barrier", "=", SALU, .execute = barrier},
    {"s_barrier_signal", "= i32", SALU, .execute = signal_barrier},
    {"s_barrier_signal_isfirst", "scc = i32", SMEM, .execute = signal_barrier},
    {"s_barrier_wait", "=", SALU, AWAITS_BARRIER, .execute = await_barrier},
    {"s_barrier_init", "= i32", SALU, .execute = start_barrier},
    {"s_barrier_join", "= i32", SALU, .execute = join_barrier},
    {"s_barrier_leave", "scc =", SMEM, .execute = leave_barrier},
    {"s_get_barrier_state", "u32 = i32", SMEM, .execute = get_state},
    {"ds_gws_init ds_gws_barrier ds_gws_sema_br", "= any m0", LDS, .execute = synchronize},
    {"ds_gws_sema_*", "= m0", LDS, .execute = synchronize},
    {0},
};
