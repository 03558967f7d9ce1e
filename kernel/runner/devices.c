// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An actor's file of the kernel's own test device. */
#include "stage.h"

#define TEST_DEVICE "/dev/hmm_dmirror0"

/*
 * An open file stands for the process that opened it. Closing it would bring back the device's pages of
 * every process, so the module keeps it until the scenario is over.
 */
int test_device_file(void)
{
	static pid_t opener;
	static int file;

	if (opener != getpid()) {
		file = open(TEST_DEVICE, O_RDWR);
		MUST(file < 0 || ioctl(stage.keeper, COWCHECK_KEEP_FILE, &file) == 0);
		opener = getpid();
	}
	return file;
}

/* The hooks know no device's entry, so there is none under a design's rules. */
bool has_test_device(void)
{
	return access(TEST_DEVICE, F_OK) == 0 && access("/sys/module/cowcheck_rules", F_OK) != 0;
}

bool sends_to_device(enum verb verb)
{
	return verb == TO_DEVICE || verb == TO_DEVICE_WHOLE || verb == TO_DEVICE_ALL;
}
