// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The one file that a scenario maps. It is in memory, unless a variant puts it on hugetlbfs or on a disk. */
#include "stage.h"

static int open_of_kind(void)
{
	if (stage.file_kind != DISK_FILE)
		return memfd_create("cowcheck", stage.file_kind == HUGETLB_FILE ? MFD_HUGETLB : 0);
	if (!may_configure || access(RAM_DISK, F_OK))
		impossible("only the guest of a review has a RAM disk for the file");
	return open(RAM_DISK, O_RDWR);
}

/* All its pages read 0. */
void open_file(void)
{
	static const char zeroes[PAGE];

	stage.file_kind = has_variant("hugetlb_file") ? HUGETLB_FILE : has_variant("on_disk") ? DISK_FILE : MEMORY_FILE;
	MUST((stage.file = open_of_kind()) >= 0);
	if (has_variant("hugetlb_file_pages_table") && nr_blocks() > 1)
		impossible("a mapping that covers a whole table leaves no room for a second block");
	if (stage.file_kind == HUGETLB_FILE) {
		MUST(ftruncate(stage.file, stage.nr_pages * HUGE) == 0);
		return;
	}
	/* A huge entry maps no page that goes past the end of its file. */
	if (stage.file_kind == MEMORY_FILE && has_variant("huge_files"))
		MUST(ftruncate(stage.file, HUGE) == 0);
	for (int page = 0; page < stage.nr_pages; page++)
		MUST(pwrite(stage.file, zeroes, PAGE, file_page(page) * PAGE) == PAGE);
}

/* Then it drops the pages that nobody maps. It fails with EBADMSG if the disk lacks a store. */
int write_back(void)
{
	static char on_disk[PAGE] __attribute__((aligned(PAGE))), cached[PAGE];
	bool differs = false;
	int disk;

	if (stage.file_kind != DISK_FILE)
		return 0;
	MUST(fsync(stage.file) == 0 && (disk = open(RAM_DISK, O_RDONLY | O_DIRECT)) >= 0);
	for (int page = 0; page < stage.nr_pages; page++) {
		off_t offset = file_page(page) * PAGE;

		MUST(pread(disk, on_disk, PAGE, offset) == PAGE && pread(stage.file, cached, PAGE, offset) == PAGE);
		differs |= memcmp(on_disk, cached, PAGE) != 0;
	}
	close(disk);
	posix_fadvise(stage.file, 0, 0, POSIX_FADV_DONTNEED);
	return differs ? errno = EBADMSG : 0;
}
