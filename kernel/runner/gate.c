// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Holds a migration up at the module's gate, and lets it go on. */
#include "stage.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>

/* The process whose move_pages() stands at the gate. */
static pid_t mover;

static __attribute__((noreturn)) void move_behind_gate(pid_t owner, void *gate, void *address, int node)
{
	void *batch[] = { gate, address };
	int nodes[] = { node, node }, outcomes[2];

	/* A migration that fails is tried again, and the step that has waited for it must not come in between. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	_exit(ioctl(stage.gate, COWCHECK_GATE_SHUT) ||
	      syscall(SYS_move_pages, owner, 2, batch, nodes, outcomes, MPOL_MF_MOVE_ALL) < 0);
}

void pause_migration(pid_t owner, void *gate, void *address, int node)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;

	if (!(mover = fork_child()))
		move_behind_gate(owner, gate, address, node);
	while (!ioctl(stage.gate, COWCHECK_GATE_IS_REACHED)) {
		if (waitpid(mover, NULL, WNOHANG) > 0) {
			mover = 0;
			impossible("the migration did not stop at the gate");
		}
		if (sched_yield() || now_ns() > deadline)
			die("hang: a migration did not get going");
	}
}

void finish_migration(void)
{
	if (!mover)
		return;
	MUST(ioctl(stage.gate, COWCHECK_GATE_OPEN) == 0 && waitpid(mover, NULL, 0) == mover);
	mover = 0;
}

/* Whether it is still paused. It goes on once a step has come to wait for it. */
bool watch_migration(void)
{
	FOR_EACH_ACTOR(actor)
		for (int page = 0; page < stage.nr_pages && mover; page++) {
			struct cowcheck_inspect_other now = { .pid = actor->pid, .address = (uintptr_t)address_of(page) };

			if (actor->pages[page].flags & COWCHECK_MIGRATING &&
			    ioctl(device, COWCHECK_INSPECT_OTHER, &now) == 0 && now.page.flags & COWCHECK_WAITERS)
				finish_migration();
		}
	return mover;
}
