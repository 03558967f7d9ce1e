// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Loading a design, and the files in /sys/kernel/debug/cowcheck by which the runner aims it. */
#include "hooks.h"

#include <linux/debugfs.h>

const struct cow_design *cow_design;
unsigned long cow_start, cow_length;
/* References that the runner holds only to keep a page in the swap cache. No rule sees them. */
u32 cow_helpers;

int cow_load(const struct cow_design *design)
{
	return cmpxchg(&cow_design, NULL, design) ? -EBUSY : 0;
}
EXPORT_SYMBOL_GPL(cow_load);

static int __init offer_files(void)
{
	struct dentry *folder = debugfs_create_dir("cowcheck", NULL);

	pr_warn("cowcheck: a module can make this kernel unsafe; it is for test guests and test machines only\n");
	debugfs_create_ulong("start", 0600, folder, &cow_start);
	debugfs_create_ulong("length", 0600, folder, &cow_length);
	debugfs_create_u32("helpers", 0600, folder, &cow_helpers);
	cow_offer_accounting(folder);
	return 0;
}
late_initcall(offer_files);
