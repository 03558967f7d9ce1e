// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reads a program, which src/cowcheck/linux/conform/program.py writes, and prints what happens, which
 * src/cowcheck/linux/conform/transcript.py reads. Pages are numbered from 0 in the order of their offsets.
 *
 *	variants NAME...			for the next scenario
 *	set PATH VALUE
 *	scenario MEMORY IS_HUGE PROCESSES REFERENCES OFFSET...
 *	noise PAGE REFERENCES LOCKED		for the next step
 *	first ACTOR PAGE FUNCTION		the same
 *	ACTOR PAGE OTHER VALUE OPERATION
 *	end
 */
#include "stage.h"

#include <sys/io.h>
#include <syslog.h>
#include <termios.h>

#define MTHP_SETTING THP_SETTINGS "hugepages-64kB/enabled"
#define PIN_BIAS 1024
#define SECOND_SERIAL_PORT 0x2f8
#define FAILING_PAGES "/sys/kernel/debug/fail_page_alloc/"

static const char *const memories[NR_MEMORIES] = {
	"anon", "zero", "file", "shared", "droppable", "thp", "hugetlb", "hugezero", "mthp",
};

#define AS_NAME(constant, name) [constant] = name,
static const char *const verbs[NR_STEP_VERBS] = { ACTOR_VERBS(AS_NAME) KERNEL_VERBS(AS_NAME) };

static struct noise {
	unsigned int count, contended;
} noises[MAX_PAGES];

/* Only changes are printed, because a guest's serial line is slow. */
static struct cowcheck_page printed[MAX_ACTORS * MAX_PAGES + MAX_REFERENCES];
static int kernel_log;
/* The last setting that did not take effect. */
static char unset[160];

static void print_page(int holder, const struct cowcheck_page *page)
{
	if (memcmp(&printed[holder], page, sizeof(*page)))
		printf("p %x %x %llx %llx %x %x %x\n", holder, page->flags, page->frame, page->slot, page->pages,
		       page->refcount, page->mapcount);
	printed[holder] = *page;
	remember_frame(page);
}

/* Holders are numbered as in Layout.tla, from 0: each process's pages, then the references. */
static void print_state(void)
{
	int holder = 0;

	for (int actor = 0; actor < stage.nr_actors - 1; actor++)
		for (int page = 0; page < stage.nr_pages; page++)
			print_page(holder++, &stage.actors[actor].pages[page]);
	for (int i = 0; i < stage.nr_references; i++)
		print_page(holder++, &stage.references[i].page);
	puts(".");
	/* The next step may crash the kernel. */
	fflush(stdout);
}

static void print_kernel_log(void)
{
	char record[8192];
	ssize_t length;

	while ((length = read(kernel_log, record, sizeof(record) - 1)) > 0 || errno == EPIPE) {
		const char *text;

		record[length < 0 ? 0 : length] = 0;
		/* The lines of a backtrace start with a space. A review wants only errors and warnings. */
		if ((text = strchr(record, ';')) && text[1] != ' ' &&
		    (!stage.is_review || atoi(record) % 8 <= LOG_ERR || strstr(text, "WARNING: ")))
			printf("log %.*s\n", (int)strcspn(text + 1, "\n"), text + 1);
	}
}

static int find(const char *word, const char *const *words, int count)
{
	for (int i = 0; i < count; i++)
		if (words[i] && !strcmp(word, words[i]))
			return i;
	die("the program has the unknown word %s", word);
}

static void read_header(const char *line)
{
	char memory[16];
	int used, offset, is_huge;

	MUST(sscanf(line, "scenario %15s %d %d %d%n", memory, &is_huge, &stage.nr_actors, &stage.nr_references,
		    &used) == 4);
	stage.is_huge = is_huge;
	MUST(stage.nr_actors >= 1 && stage.nr_actors < MAX_ACTORS);
	MUST(stage.nr_references >= 0 && stage.nr_references <= MAX_REFERENCES);
	stage.memory = find(memory, memories, NR_MEMORIES);
	stage.nr_actors++;
	for (stage.nr_pages = 0; sscanf(line += used, "%d%n", &offset, &used) == 1; stage.nr_pages++) {
		MUST(stage.nr_pages < MAX_PAGES && offset >= 0 && offset < 2 * BLOCK);
		stage.offsets[stage.nr_pages] = offset;
	}
	MUST(stage.nr_pages > 0);
	memset(printed, 0, (stage.nr_actors * stage.nr_pages + stage.nr_references) * sizeof(*printed));
	memset(noises, 0, sizeof(noises));
}

/* Every holder may come to have a page of its own, and a copy needs a spare. */
static void fill_hugetlb_pool(void)
{
	long needed = stage.nr_pages * (stage.nr_actors + 2 * (has_variant("huge_files") || has_variant("hugetlb_file"))) + stage.nr_references;
	long missing = needed - read_number(HUGETLB_POOL "free_hugepages");
	char total[24];

	if (missing <= 0)
		return;
	snprintf(total, sizeof(total), "%ld", read_number(HUGETLB_POOL "nr_hugepages") + missing);
	configure(HUGETLB_POOL "nr_hugepages", total);
	if (read_number(HUGETLB_POOL "free_hugepages") < needed)
		impossible("it needs %ld free hugetlb pages%s", needed, may_configure ? "" : "; --configure adds them");
}

static void begin(void)
{
	int error;

	if (*unset && *stage.variants)
		impossible("a variant needs --configure, and a kernel that has %s", unset);
	choose_swap(swap_device());
	open_file();
	if (uses_hugetlb())
		fill_hugetlb_pool();
	if (stage.is_huge)
		configure(THP_SETTINGS "enabled", "madvise");
	if (stage.memory == MULTI_SIZE_THP)
		configure(MTHP_SETTING, "madvise");
	spawn(0);
	error = ask(stage.actors, (struct order){ .verb = START }).error;
	if (stage.memory == MULTI_SIZE_THP && !has_variant("large_faults"))
		configure(MTHP_SETTING, "never");
	if (error)
		impossible("cannot map %s memory: %s", memories[stage.memory], strerror(error));
	observe();
	if (is_pmd_mapped(stage.memory) && !(stage.actors[0].pages[0].flags & COWCHECK_HUGE_ENTRY))
		impossible("the kernel gave no transparent huge page%s", may_configure ? "" : "; try --configure");
	if (stage.memory == HUGE_ZERO && !(stage.actors[0].pages[0].flags & COWCHECK_ZERO))
		impossible("the kernel gave no huge zero page");
	if (stage.memory == MULTI_SIZE_THP && stage.actors[0].pages[0].pages != MTHP / PAGE)
		impossible("the kernel gave no folio of 64 KiB%s", may_configure ? "" : "; try --configure");
	print_kernel_log();
	print_state();
}

/* Whether the page could be held. */
static bool disturb(struct actor *actor, const struct cowcheck_page *page, struct noise noise)
{
	int error;

	if (page->flags & (COWCHECK_ZERO | COWCHECK_MIGRATING | COWCHECK_ON_DEVICE) || !page->frame) {
		note("%s cannot be held or locked", !page->frame ? "a page that is not in memory" :
		     page->flags & COWCHECK_ZERO ? "the zero page" :
		     page->flags & COWCHECK_ON_DEVICE ? "a page on a device" : "a migrating page");
		return false;
	}
	if (noise.count >= PIN_BIAS)
		ask(actor, (struct order){ .verb = PIN_SOMETHING });
	error = hold(page, noise.count, noise.contended);
	/* Neither a reference nor a swap entry shows that its page is migrating. */
	if (error == ENOENT && watch_migration())
		note("a migrating page cannot be held or locked");
	else if (error)
		impossible("cannot hold the page: %s", strerror(error));
	return !error;
}

static void make_noise(struct actor *actor, struct order order, const struct reference *reference)
{
	for (int page = 0; page < stage.nr_pages; page++) {
		const struct cowcheck_page *target = reference && !reference->owner && page == order.page ?
						     &reference->page : &actor->pages[page];
		bool is_held = false;

		if (!target->flags || !noises[page].count)
			continue;
		for (int before = 0; before < page && target->frame; before++)
			is_held |= actor->pages[before].folio == target->folio &&
				   !memcmp(&noises[before], &noises[page], sizeof(*noises));
		if ((is_held && !(target->flags & COWCHECK_ZERO)) || disturb(actor, target, noises[page]))
			printf("held %d %u %u\n", page, noises[page].count, noises[page].contended);
	}
	memset(noises, 0, sizeof(noises));
}

/* Each is a bug of Linux 7.3.8's that would end the run. docs/reference/findings.md has them. */
static const char *pitfall(const struct actor *actor, struct order order)
{
	uint32_t away = COWCHECK_MIGRATING | COWCHECK_ON_DEVICE, own = actor->pages[order.page].flags, any = own;

	for (int page = 0; page < stage.nr_pages && order.verb == TO_DEVICE_ALL; page++)
		any |= actor->pages[page].flags;
	if (has_variant("reckless"))
		return NULL;
	if (sends_to_device(order.verb) && any & COWCHECK_KSM)
		return "Linux can crash once a KSM page is on a device";
	if (order.verb == SCAN && own & away && own & COWCHECK_WRITABLE)
		return "Linux warns if PAGEMAP_SCAN marks a writable entry that is not present";
	return NULL;
}

/* What an actor has seen go wrong for itself. */
static void stop_at_harm(int error)
{
	if (error == ENOTRECOVERABLE)
		impossible("an access gets through a guard, poison or a trap");
	if (error == EILSEQ)
		impossible("the kernel reads another value than the process");
	if (error == EBADMSG)
		impossible("a store has not reached the disk, though the file was written back");
	if (error == EUCLEAN)
		impossible("the rest of a hugetlb page has lost its data");
	if (error == ENODATA)
		impossible("pagemap hides a store or a move");
}

static void actor_step(struct actor *actor, struct order order, struct reference *reference)
{
	enum verb verb = order.verb;
	int other = order.other;
	struct reply reply;

	if (reference && !reference->held) {
		note("%s did not happen: the reference was never taken", verbs[verb]);
		return;
	}
	if (pitfall(actor, order)) {
		puts("avoided");
		note("%s was left out: %s", verbs[verb], pitfall(actor, order));
		return;
	}
	if (reference)
		order.other = reference->handle;
	if (reference && reference->owner && verb != RELEASE)
		order.verb = verb == READ ? READ_MIRROR : WRITE_MIRROR;
	reply = ask(actor, order);
	if (verb == FORK && reply.error == ENOMEM) {
		puts("waited");
		note("fork failed, as it does on a locked page that is exclusive to a device, so the other holders let go");
		drop_holds();
		reply = ask(actor, order);
	}
	/* A mirror exists even if its first fault is refused. */
	if (verb == MIRROR && !reply.error) {
		stage.references[other] = (struct reference){ .held = true, .handle = reply.value, .owner = actor };
		reply = ask(actor, (struct order){ FILL_MIRROR, order.page, reply.value, order.value });
	}
	stop_at_harm(reply.error);
	if (reply.noticed)
		puts("noticed");
	if (reply.error == EFAULT) {
		puts("refused");
		note("%s did not happen: the mapping forbids it", verbs[verb]);
	} else if (reply.error == ENXIO) {
		note("%s did not happen: the mirror's page is unmapped", verbs[verb]);
	} else if (reply.error == ENODEV) {
		puts("declined");
		note("%s did not happen: this kernel has no test device (CONFIG_TEST_HMM), or runs a design's rules", verbs[verb]);
	} else if (reply.error == EOPNOTSUPP) {
		puts("declined");
		note("%s did not happen: this kernel does not offer it for such a mapping", verbs[verb]);
	} else if (reply.error) {
		impossible("%s failed: %s", verbs[verb], strerror(reply.error));
	} else if (verb == READ) {
		printf("read %lu\n", reply.value);
	} else if (verb == FORK) {
		stage.actors[other].pid = reply.value;
		ask(&stage.actors[other], (struct order){ .verb = REPORT });
	} else if (verb == PIN || verb == GET) {
		stage.references[other] = (struct reference){ .held = true, .handle = reply.value };
	} else if (verb == RELEASE) {
		reference->held = false;
	}
}

/* Has the kernel check its accounting of each large folio, once. */
static void audit_folios(void)
{
	uint64_t audited[MAX_ACTORS * MAX_PAGES];
	size_t count = 0;

	FOR_EACH_ACTOR(actor)
		for (struct cowcheck_page *page = actor->pages; page < actor->pages + stage.nr_pages; page++) {
			size_t i = 0;

			while (i < count && audited[i] != page->folio)
				i++;
			if (i == count && is_thp(page) && page->flags & COWCHECK_PRESENT)
				audit_folio(audited[count++] = page->folio);
		}
}

static bool is_hidden;

/* Most would change nothing, and each order costs an emulator as much as a step. */
static bool is_needed(const struct actor *actor, struct order order)
{
	if (order.verb == RESOLVE)
		return !(actor->pages[order.page].flags & (COWCHECK_PRESENT | COWCHECK_SWAPPED));
	return order.verb != UNWATCH || actor->is_watching;
}

static void prepare(int who, int page, const char *function)
{
	static const char *const functions[] = {
		"hide", "resolve", "punch", "refill", "unbar", "misplace", "watch", "unwatch",
		"await", "end_wait", "write_back", "touch_tail", "weigh", "call_populate",
	};
	struct order order = { .verb = HIDE + find(function, functions, COUNT(functions)), .page = page };
	int error;

	MUST(who >= 0 && who < stage.nr_actors && page >= 0 && page < stage.nr_pages);
	if (!stage.actors[who].pid || !is_needed(&stage.actors[who], order))
		return;
	if (order.verb == WATCH || order.verb == UNWATCH)
		stage.actors[who].is_watching = order.verb == WATCH;
	stop_at_harm(error = ask(&stage.actors[who], order).error);
	if (error)
		impossible("a variant's call to %s() failed: %s", function, strerror(error));
	is_hidden |= order.verb == HIDE;
	observe();
}

/* Such a read runs none of the kernel's code for memory, so a review need not look at every page again. */
static bool is_plain_read(const struct actor *actor, struct order order, const struct reference *reference)
{
	uint32_t of_access = COWCHECK_PRESENT | COWCHECK_HINTING | COWCHECK_CEDED;

	if (order.verb != READ || actor->is_watching || is_hidden || watch_migration())
		return false;
	for (int page = 0; page < stage.nr_pages; page++)
		if (noises[page].count)
			return false;
	return reference ? !reference->owner : (actor->pages[order.page].flags & of_access) == COWCHECK_PRESENT;
}

static void step(const char *line)
{
	struct reference *reference = NULL;
	struct order order;
	struct noise noise;
	char verb[32];
	int who;

	if (sscanf(line, "noise %d %u %u", &who, &noise.count, &noise.contended) == 3) {
		MUST(who >= 0 && who < stage.nr_pages);
		noises[who] = noise;
		return;
	}
	if (sscanf(line, "first %d %d %31s", &who, &order.page, verb) == 3) {
		prepare(who, order.page, verb);
		return;
	}
	MUST(sscanf(line, "%d %d %d %lu %31[^\n]", &who, &order.page, &order.other, &order.value, verb) == 5);
	order.verb = find(verb, verbs, NR_STEP_VERBS);
	MUST(who >= 0 && who < stage.nr_actors && order.page >= 0 && order.page < stage.nr_pages);
	MUST(order.other >= 0 && order.other < MAX_REFERENCES);
	if (is_device(who))
		reference = &stage.references[order.other];
	if (reference && reference->owner && order.verb != RELEASE)
		who = reference->owner - stage.actors;

	/* The device, and a process that was declared and never forked, start with nothing mapped. */
	if (!stage.actors[who].pid)
		spawn(who);
	if (stage.is_review && is_plain_read(&stage.actors[who], order, reference)) {
		actor_step(&stage.actors[who], order, reference);
		print_state();
		return;
	}
	make_way_for(&stage.actors[who], order);
	make_noise(&stage.actors[who], order, reference);
	if (order.verb > NR_ACTOR_VERBS)
		kernel_step(&stage.actors[who], order);
	else
		actor_step(&stage.actors[who], order, reference);
	drop_holds();
	if (is_hidden)
		ask(&stage.actors[who], (struct order){ .verb = REVEAL });
	is_hidden = false;
	observe();
	audit_folios();
	print_kernel_log();
	print_state();
}

static void play_scenario(FILE *program)
{
	static char line[256];

	open_stage();
	is_hidden = false;
	renew_warnings(stage.is_review);
	if (setjmp(abandon)) {
		while (fgets(line, sizeof(line), program) && strcmp(line, "end\n"))
			continue;
	} else {
		begin();
		while (fgets(line, sizeof(line), program) && strcmp(line, "end\n"))
			step(line);
	}
	close_stage();
	if (stage.is_review) {
		print_leftovers();
		/* What comes back from a variant's swap must not count as the next scenario's doing. */
		choose_swap(SCRATCH_SWAP);
		print_paths();
	}
}

/* Whether the line was one of those between scenarios. */
static bool read_variant(const char *line)
{
	char path[sizeof(unset)], value[32];

	if (sscanf(line, "variants %255[^\n]", stage.variants) == 1) {
		*unset = 0;
		return true;
	}
	if (sscanf(line, "set %159s %31s", path, value) != 2)
		return false;
	if (!configure(path, value))
		strcpy(unset, path);
	return true;
}

int play(const char *path)
{
	FILE *program = fopen(path, "r");
	char line[256];

	MUST(program);
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	MUST(kernel_log >= 0 && (stage.is_review || lseek(kernel_log, 0, SEEK_END) == 0));
	stay_on_this_cpu();
	prepare_kernel_steps();
	if (stage.is_review)
		start_counting("/functions");
	while (fgets(line, sizeof(line), program)) {
		if (read_variant(line))
			continue;
		read_header(line);
		puts("scenario");
		fflush(stdout);
		play_scenario(program);
		print_kernel_log();
		puts("end");
		*stage.variants = 0;
	}
	print_audit();
	return 0;
}

/* An emulated port is never busy, and the driver's interrupts would cost more than a step. */
static ssize_t write_to_port(__attribute__((unused)) void *cookie, const char *bytes, size_t length)
{
	outsb(SECOND_SERIAL_PORT, bytes, length);
	return length;
}

/* Only in a guest. The runner's own pages stay in memory, so that every swap slot is a scenario's. */
int review(const char *path)
{
	stage.is_review = true;
	MUST(iopl(3) == 0 && tcdrain(STDOUT_FILENO) == 0);
	stdout = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_to_port });
	/* Compaction in the background holds pages, and moves others into a scenario's frames. Both look like leaks. */
	MUST(write_file("/proc/sys/vm/compaction_proactiveness", "0") && write_file("/proc/sys/vm/watermark_boost_factor", "0"));
	/* Any page can then be refused, but only to a process that asks for that. */
	MUST(write_file(FAILING_PAGES "min-order", "0") && write_file(FAILING_PAGES "ignore-gfp-wait", "N") &&
	     write_file(FAILING_PAGES "ignore-gfp-highmem", "N") && write_file(FAILING_PAGES "verbose", "0"));
	MUST(mlockall(MCL_CURRENT | MCL_ONFAULT) == 0);
	play(path);
	print_counts("/counts");
	return 0;
}
