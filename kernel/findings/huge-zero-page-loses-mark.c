// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A read-only long-term pin of the huge zero page removes its write protection by userfaultfd. Only drivers such as
 * VFIO and RDMA take such a pin, so this needs their stand-in from Linux's selftests: CONFIG_GUP_TEST, and debugfs.
 */
#include "finding.h"

#define HUGE (512 * PAGE)

/* From mm/gup_test.h, which is not installed. */
struct pin_longterm_test {
	uint64_t addr, size;
	uint32_t flags;
};

#define PIN_LONGTERM_TEST_START _IOW('g', 7, struct pin_longterm_test)

static void pin_read_only(char *page)
{
	struct pin_longterm_test pin = { .addr = (uintptr_t)page, .size = PAGE };
	int file = open("/sys/kernel/debug/gup_test", O_RDWR);

	need(file >= 0 && ioctl(file, PIN_LONGTERM_TEST_START, &pin) == 0, "CONFIG_GUP_TEST");
}

int main(void)
{
	char *area = map(NULL, 2 * HUGE, READ_WRITE);

	area += -(uintptr_t)area % HUGE;
	need(madvise(area, HUGE, MADV_HUGEPAGE) == 0, "transparent huge pages");
	load(area);
	if (!(pagemap(area + HUGE - PAGE) & PRESENT))
		skip("the huge zero page");
	write_protect(area, HUGE, 0);
	if (!store_is_reported(area))
		skip("userfaultfd to report a store");

	pin_read_only(area);
	return verdict(!store_is_reported(area), "userfaultfd missed a store to a protected huge zero page after a pin",
		       "userfaultfd reported the store");
}
