// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Hands a design to the hooked kernel. src/cowcheck/linux/rules.py writes design.h. */
#include <linux/cowcheck_design.h>
#include <linux/module.h>

#include "design.h"

static int __init load(void)
{
	return cow_load(&design);
}
module_init(load);

MODULE_DESCRIPTION("The rules of one copy-on-write design, for test guests only");
MODULE_LICENSE("Dual MIT/GPL");
