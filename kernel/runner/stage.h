/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Playing a scenario. The director reads steps and hands each to an actor, a real process, over a pipe.
 * After every step it asks the module about every mapping and reference.
 */
#ifndef STAGE_H
#define STAGE_H

#include "runner.h"
#include "verbs.h"

#include <setjmp.h>

/* The limits of a scenario file. A declared process counts, and so does the device. */
#define MAX_ACTORS 65
#define MAX_REFERENCES 64
#define MAX_PAGES 16
#define MAX_STEPS 2000
/* The pages that one huge entry can map. */
#define BLOCK 512

/* A value is stored in the first and the last word of its page, or by a variant in just one of them. */
#define LAST_WORD (PAGE / sizeof(uint64_t) - 1)

#define HUGETLB_POOL "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define KHUGEPAGED_SLEEP "100000000"
#define PATIENCE_NS 20000000000ULL
/* Only a guest has these. */
#define SCRATCH_SWAP "/dev/cowcheck-swap"
#define RAM_SWAP "/dev/cowcheck-ram"
#define RAM_DISK "/dev/cowcheck-disk"
/* Beside the module's flags: the process has a mapping here, though its entry may be empty. */
#define MAPPED 0x80000000
/* What the process has asked for, whatever the kernel has made of it. */
#define ASKED_READ_ONLY 0x40000000
#define ASKED_TRACKING 0x20000000
/* The test device takes the page to be its alone. */
#define CLAIMED 0x10000000
/* The entry has the trap of watch.h, which looks like a mark and a hint. */
#define WATCHED 0x08000000

enum memory { ANON, ZERO, FILE_PRIVATE, FILE_SHARED, DROPPABLE, THP, HUGETLB, HUGE_ZERO, MULTI_SIZE_THP, NR_MEMORIES };

#define AS_CONSTANT(constant, name) constant,
enum verb {
	ACTOR_VERBS(AS_CONSTANT)
	NR_ACTOR_VERBS,
	KERNEL_VERBS(AS_CONSTANT)
	NR_STEP_VERBS,
	/* Orders that only serve other steps. */
	START, REPORT, PAGE_OUT, RESTART_SWAP, MOVE_TO_NODE, MAP_GATE, MERGEABLE, PIN_SOMETHING, LOCK_OWN_PAGES,
	/* A mirror's own, which its process carries out. */
	FILL_MIRROR, READ_MIRROR, WRITE_MIRROR,
	/* Those of variants. */
	HIDE, RESOLVE, PUNCH, REFILL, UNBAR, MISPLACE, WATCH, UNWATCH,
	AWAIT, END_WAIT, WRITE_BACK, TOUCH_TAIL, WEIGH, POPULATE, REVEAL,
};

/* `page` counts the pages that the scenario uses. `other` is a child, a reference, a handle or a page. */
struct order {
	enum verb verb;
	int page, other;
	uint64_t value;
};

struct reply {
	int error;
	/* What was read, or the new pid or handle. */
	uint64_t value;
	/* Whether userfaultfd told of a store. */
	bool noticed;
	/* Whether the TLB has kept what an entry has lost. */
	bool is_stale;
	/* The flags above, for each page. */
	uint32_t asked[MAX_PAGES];
};

struct actor {
	pid_t pid;
	int orders[2];
	bool is_watching;
	uint32_t asked[MAX_PAGES];
	struct cowcheck_page pages[MAX_PAGES];
};

struct reference {
	bool held;
	uint32_t handle;
	/* Of a mirror. */
	struct actor *owner;
	struct cowcheck_page page;
};

extern struct stage {
	enum memory memory;
	/* Whether the first mapping covers all that a huge entry can map. */
	bool is_huge;
	bool has_merged;
	/* Their names, from src/cowcheck/systems/cow/variants.py. */
	char variants[256];
	/* The runner's own pages are then locked in memory. */
	bool is_review;
	int nr_actors, nr_references, nr_pages;
	unsigned int offsets[MAX_PAGES];
	char *arena;
	enum { MEMORY_FILE, HUGETLB_FILE, DISK_FILE } file_kind;
	int file, gate, replies[2];
	/* An open file of the module, which keeps the actors' files of the test device. */
	int keeper;
	/* The last actor maps nothing and uses the references, as a device would. */
	struct actor actors[MAX_ACTORS];
	struct reference references[MAX_REFERENCES];
} stage;

#define FOR_EACH_ACTOR(it) \
	for (struct actor *it = stage.actors; it < stage.actors + stage.nr_actors; it++) \
		if (it->pid)

/* stage.c. A note says what did not happen. An impossible step ends the scenario, by a jump to `abandon`. */
extern jmp_buf abandon;

bool uses_hugetlb(void);
char *address_of(int page);
size_t file_page(int page);
int nr_blocks(void);
bool has_variant(const char *name);
const char *swap_device(void);
bool is_device(int actor);
bool is_pmd_mapped(enum memory memory);
bool starts_large(enum memory memory);
bool is_thp(const struct cowcheck_page *page);
const char *obstacle(const struct cowcheck_page *page);
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
__attribute__((noreturn, format(printf, 1, 2))) void impossible(const char *format, ...);

/* actor.c */
__attribute__((noreturn)) void act(int self);

/* devices.c */
bool sends_to_device(enum verb verb);
bool has_test_device(void);
int test_device_file(void);

/* file.c */
void open_file(void);
int write_back(void);

/* gate.c */
void pause_migration(pid_t owner, void *gate, void *address, int node);
void finish_migration(void);
bool watch_migration(void);

/* director.c */
void open_stage(void);
void close_stage(void);
void spawn(int actor);
struct reply ask(struct actor *actor, struct order order);
void observe(void);
int hold(const struct cowcheck_page *page, uint32_t count, bool lock);
bool holds_a_lock(void);
void drop_holds(void);
void lock_the_others(const struct cowcheck_page *target, uint32_t spared);

/* leftovers.c */
void remember_frame(const struct cowcheck_page *page);
void print_leftovers(void);

/* reclaim.c */
void start_squeezer(void);
void choose_swap(const char *wanted);
void drain_swap_slots(void);
void page_out(struct actor *actor, int page, bool to_disk);
void evict(struct actor *actor, int page);
void swap_off(struct actor *actor);

/* migration.c */
void migrate(struct actor *actor, int page);
void start_migration(struct actor *actor, int page);
void make_way_for(const struct actor *actor, struct order order);

/* kernel_steps.c */
void prepare_kernel_steps(void);
void kernel_step(struct actor *actor, struct order order);

#endif
