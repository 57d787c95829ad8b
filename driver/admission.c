#include "driver/admission.h"

#include "driver/engine.h"

static bool try_grant(struct dagmill_pool *pool, const struct turn *turn) {
  struct admission *admission = &pool->admission;
  bool is_full = turn->is_alone || admission->is_alone || (admission->most && admission->active >= admission->most);
  if (admission->active && is_full) return false;
  /* With no module open, no worker is using what it keeps. */
  if (turn->is_alone) release_kept_memory(pool);
  admission->is_alone = turn->is_alone;
  admission->active++;
  return true;
}

bool admission_enter(struct dagmill_pool *pool, struct turn *turn) {
  struct admission *admission = &pool->admission;
  if (!pool->memory_limit) return true;
  pthread_mutex_lock(&admission->lock);
  bool may_start = turn->is_granted || (!admission->first && try_grant(pool, turn));
  turn->is_granted = false;
  if (!may_start) {
    turn->request.next = NULL;
    *(admission->first ? &admission->last->next : &admission->first) = &turn->request;
    admission->last = &turn->request;
  }
  pthread_mutex_unlock(&admission->lock);
  return may_start;
}

void admission_leave(struct dagmill_pool *pool, bool was_short) {
  struct admission *admission = &pool->admission;
  if (!pool->memory_limit) return;
  pthread_mutex_lock(&admission->lock);
  if (was_short) admission->most = max_u32(admission->active / 2, 1);
  admission->active--;
  if (!admission->active && !admission->first && !was_short) admission->most = 0;
  for (struct turn *turn; (turn = (struct turn *)admission->first) && try_grant(pool, turn);) {
    admission->first = turn->request.next;
    turn->is_granted = true;
    pool_submit(&pool->pool, &turn->request);
  }
  pthread_mutex_unlock(&admission->lock);
}
