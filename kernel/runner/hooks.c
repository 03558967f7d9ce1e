// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The files of a kernel that has the hooks. On any other, none of this does anything. */
#include "runner.h"

#define HOOKS "/sys/kernel/debug/cowcheck/"

static bool has_hooks;
static size_t aimed_at;

static void tell(const char *path, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%lu", number);
	MUST(!has_hooks || write_file(path, text));
}

/* A design decides only for these addresses. */
void aim_rules(void *start, size_t length)
{
	has_hooks = may_configure && access(HOOKS, F_OK) == 0;
	tell(HOOKS "start", (uintptr_t)start);
	aimed_at = length;
	pause_rules(false);
}

void pause_rules(bool paused)
{
	tell(HOOKS "length", paused ? 0 : aimed_at);
}

void hide_references(int count)
{
	tell(HOOKS "helpers", count);
}

/* So that each scenario has its own evidence. */
void renew_warnings(bool always)
{
	if (has_hooks || always)
		MUST(write_file("/sys/kernel/debug/clear_warn_once", "1"));
}

void audit_folio(uint64_t frame)
{
	tell(HOOKS "audit", frame);
}

void print_audit(void)
{
	if (has_hooks)
		printf("audit %ld %ld %ld %ld\n", read_number(HOOKS "audits"), read_number(HOOKS "wrong"),
		       read_number(HOOKS "exclusive"), read_number(HOOKS "overcautious"));
}
