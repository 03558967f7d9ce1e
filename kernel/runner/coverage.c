// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reads gcov's counters in a kernel that `cowcheck review` has built. src/cowcheck/linux/review/ has the readers. */
#include "runner.h"

#include <elf.h>

#define GCOV "/sys/kernel/debug/gcov/"
#define MAX_FUNCTIONS 65536
#define MAX_PATHS (1 << 19)
#define FNV_PRIME 0x100000001b3

/* In the order of their addresses. */
static struct function {
	uint64_t address;
	unsigned int counters;
	/* The hash of its path in the last scenario. */
	uint64_t path;
} functions[MAX_FUNCTIONS];
static size_t nr_functions, span;
static uint64_t *before, *now, *known_paths;
static int core;
static off_t start;

static off_t offset_in_core(uint64_t address)
{
	Elf64_Ehdr file;
	Elf64_Phdr part;

	MUST(pread(core, &file, sizeof(file), 0) == sizeof(file));
	for (int i = 0; i < file.e_phnum; i++) {
		MUST(pread(core, &part, sizeof(part), file.e_phoff + i * sizeof(part)) == sizeof(part));
		if (part.p_type == PT_LOAD && address - part.p_vaddr < part.p_memsz)
			return part.p_offset + address - part.p_vaddr;
	}
	die("/proc/kcore lacks the counters");
}

/* No actor needs a copy, and reclaim is to leave it alone. */
static uint64_t *own_room(size_t size)
{
	void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	MUST(room != MAP_FAILED && madvise(room, size, MADV_DONTFORK) == 0);
	return room;
}

/* The list has the address and the number of the counters of each function whose path is wanted. */
void start_counting(const char *list)
{
	FILE *file = fopen(list, "r");
	struct function *it = functions;

	MUST(file && write_file(GCOV "reset", "1"));
	while (it < functions + MAX_FUNCTIONS && fscanf(file, "%lx %u", &it->address, &it->counters) == 2)
		it++;
	MUST(feof(file) && fclose(file) == 0);
	if (!(nr_functions = it - functions))
		return;
	span = it[-1].address + 8 * it[-1].counters - functions->address;
	MUST((core = open("/proc/kcore", O_RDONLY)) >= 0);
	before = own_room(span);
	now = own_room(span);
	known_paths = own_room(MAX_PATHS * sizeof(*known_paths));
	start = offset_in_core(functions->address);
}

/* Its place among the known ones, and the first time also its function and a digit for each four counters. */
static void print_path(const struct function *it, size_t first)
{
	static size_t nr_known;
	size_t place = it->path % (MAX_PATHS - 1), end = first + it->counters;

	while (known_paths[place] && known_paths[place] != it->path)
		place = (place + 1) % MAX_PATHS;
	printf(" %zx", place);
	if (known_paths[place])
		return;
	MUST(++nr_known < MAX_PATHS);
	known_paths[place] = it->path;
	printf(":%zx:", (size_t)(it - functions));
	for (size_t four = first; four < end; four += 4) {
		int digit = 0;

		for (size_t i = four; i < four + 4 && i < end; i++)
			digit |= (now[i] != before[i]) << (i - four);
		putchar("0123456789abcdef"[digit]);
	}
}

/* A function's path is the set of its counters that have moved. Only the paths that have changed are printed. */
void print_paths(void)
{
	uint64_t *older = before;

	if (!nr_functions)
		return;
	MUST(pread(core, now, span, start) == (ssize_t)span);
	fputs("paths", stdout);
	for (struct function *it = functions; it < functions + nr_functions; it++) {
		size_t first = (it->address - functions->address) / 8;
		uint64_t idle = it->address * FNV_PRIME, path = idle;

		for (size_t i = first; i < first + it->counters; i++)
			if (now[i] != before[i])
				path = (path ^ (i + 1)) * FNV_PRIME;
		if (path != (it->path ?: idle)) {
			it->path = path;
			print_path(it, first);
		}
	}
	putchar('\n');
	before = now;
	now = older;
}

/* For each file in the list: its length in words, and the place and value of each word that is not 0. */
void print_counts(const char *list)
{
	static uint32_t words[1 << 20];
	FILE *file = fopen(list, "r");
	char path[4096] = GCOV, *name = path + strlen(GCOV);

	MUST(file);
	while (fgets(name, sizeof(path) - strlen(GCOV), file)) {
		size_t count = 0;
		FILE *counts;

		name[strcspn(name, "\n")] = 0;
		/* An object with no functions has no counts. */
		if ((counts = fopen(path, "r")))
			MUST((count = fread(words, sizeof(*words), COUNT(words), counts)) < COUNT(words) && !fclose(counts));
		printf("counts %zx", count);
		for (size_t i = 0; i < count; i++)
			if (words[i])
				printf(" %zx:%x", i, words[i]);
		putchar('\n');
	}
}
