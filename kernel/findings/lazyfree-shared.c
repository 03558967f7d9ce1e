// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MADV_FREE in a child throws away the data of its parent. It needs no swap and no privilege. */
#include "finding.h"

#include <sys/uio.h>
#include <sys/wait.h>

/* A child shares the page for the time of a read-only pin. So the parent gets a copy, and that is clean. */
static void unshare_by_pin(char *page)
{
	char byte;
	struct iovec to = { &byte, 1 }, from = { page, 1 };
	int gate[2];
	pid_t child;

	need(pipe(gate) == 0 && (child = fork()) >= 0, "a child");
	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &byte, 1));
	}
	need(process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1, "process_vm_readv");
	close(gate[1]);
	waitpid(child, NULL, 0);
}

static void free_in_child(char *page)
{
	pid_t child = fork();
	int status;

	need(child >= 0, "a child");
	if (!child)
		_exit(madvise(page, PAGE, MADV_FREE) != 0);
	if (waitpid(child, &status, 0) != child || status)
		skip("MADV_FREE");
}

int main(void)
{
	char *page = map(NULL, PAGE, READ_WRITE);

	/* One processor, so that the page does not wait in the LRU batch of another. */
	run_on(sched_getcpu());
	store(page, 1);
	unshare_by_pin(page);
	free_in_child(page);
	need(madvise(page, PAGE, MADV_PAGEOUT) == 0, "MADV_PAGEOUT");
	return verdict(load(page) != 1, "the parent wrote 1, and reads 0 after MADV_FREE in its child",
		       "the parent still reads 1");
}
