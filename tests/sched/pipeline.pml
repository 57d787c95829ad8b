/* sched/pipeline.c under sequential consistency. Without RECHECK, a committer that drops the lock does not look
 * again, and an item can be left behind. */
#define ITEMS 4
#define WINDOW 2
#define WIDTH 3

byte claimed, committed, runners = 1, queued = 1, finishes, committers;
bool is_ready[ITEMS + 1], is_committing;

inline commit_ready() {
  do
  :: next = committed;
    if :: is_ready[next] :: else -> break fi;
    atomic { if :: !is_committing -> is_committing = true; committers++ :: else -> break fi };
    do
    :: is_ready[committed] -> assert(committers == 1); committed++
    :: else -> break
    od;
    atomic { committers--; is_committing = false };
#ifndef RECHECK
    break
#endif
  od;
  next = 0
}

active [WIDTH] proctype worker() {
  byte item, next;
  bool is_waiting; /* it has made items since it last tried to commit */
end:
  do
  :: atomic { queued > 0 -> queued-- };
    assert(finishes == 0);
    do
    :: item = claimed;
      if
      :: item < ITEMS && item < committed + WINDOW
      :: else ->
        if :: is_waiting :: else -> break fi;
        commit_ready();
        is_waiting = false;
        item = ITEMS + 1
      fi;
      if
      :: atomic { claimed == item -> claimed++ };
        if :: runners < WIDTH -> runners++; queued++ :: skip fi;
        assert(!is_ready[item] && item < committed + WINDOW);
        atomic { is_ready[item] = true; item = 0 };
        if :: is_waiting = true :: commit_ready(); is_waiting = false fi
      :: else
      fi
    od;
    atomic {
      runners--;
      item = 0;
      next = 0;
      if :: runners == 0 -> finishes++; assert(committed == ITEMS && finishes == 1) :: else fi
    }
  od
}
