// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The user-space half of the kernel tests. It is the same program in a guest and on hardware. */
#include "runner.h"

#include <cpuid.h>
#include <getopt.h>
#include <sys/utsname.h>

static const struct command {
	const char *name, *argument;
	int (*run)(const char *argument);
	bool needs_module;
} commands[] = {
	{ "play", "PROGRAM", play, true },
	{ "review", "PROGRAM", review, true },
	{ "measure", "MEGABYTES", measure, true },
	{ "copies", "MEGABYTES", count_copies, true },
	{ "selftest", "ROUNDS", selftest, true },
	{ "direct-io", "FILE", direct_io, false },
};

static int usage(void)
{
	for (size_t i = 0; i < COUNT(commands); i++)
		fprintf(stderr, "usage: runner [--load MODULE] [--configure] %s %s\n", commands[i].name,
			commands[i].argument);
	return 2;
}

/* QEMU's emulator announces itself as a hypervisor whose name starts with TCG. */
static const char *platform(void)
{
	unsigned int a, b, c, d;

	__cpuid(1, a, b, c, d);
	if (!(c >> 31))
		return "hardware";
	__cpuid(0x40000000, a, b, c, d);
	return memcmp(&b, "TCG", 3) ? "virtualised" : "emulated";
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "load", required_argument, NULL, 'l' },
		{ "configure", no_argument, NULL, 'c' },
		{ 0 },
	};
	const struct command *command = NULL;
	const char *module = NULL;
	struct utsname system;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == '?')
			return usage();
		module = option == 'l' ? optarg : module;
		may_configure |= option == 'c';
	}
	for (size_t i = 0; i < COUNT(commands) && argc == optind + 2; i++)
		if (!strcmp(argv[optind], commands[i].name))
			command = &commands[i];
	if (!command)
		return usage();

	setvbuf(stdout, NULL, _IOFBF, 0);
	MUST(uname(&system) == 0);
	printf("kernel %s %s\n", system.release, platform());
	start_guardian();
	if (command->needs_module) {
		if (module)
			load_module(module);
		device = open_device();
	}
	if (command->run(argv[optind + 1]))
		return 1;
	puts("finished");
	return 0;
}
