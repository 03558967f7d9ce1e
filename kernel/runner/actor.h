/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What one process of a scenario knows of its own memory. */
#ifndef ACTOR_H
#define ACTOR_H

#include "stage.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

/* One for each page of the scenario. An unmapped one has the length 0. */
extern struct mapping {
	size_t length;
	bool of_file, read_only, tracked, dontfork, wipeonfork;
} mappings[MAX_PAGES];

/* mappings.c. Those that return an int fail as system calls do. */
struct cowcheck_page look_at(int page);
int map_first_pages(void);
int map_page(int page, enum memory memory);
int map_empty(int page);
int unmap_page(int page);
int unmap_all(void);
int protect(int page, bool read_only);
int advise(int page, int advice);
int remap(int page, int to);
int protect_whole(int page);
int forbid_whole(int page);
int advise_whole(int page, int advice);
int collapse(void);
pid_t fork_mappings(void);

/* userfault.c */
extern volatile bool noticed;

void forget_userfaultfd(void);
int track(int page);
int untrack(int page);
int notice(int page);
int supply(int page, uint64_t value);
int move_page(int page, int to);

#endif
