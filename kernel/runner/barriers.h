/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The variants in which `dontneed` leaves a guard or poison, which must last until the process takes it away. */

#define GUARD_INSTALL 102
#define GUARD_REMOVE 103

static bool poison(int page)
{
	struct mapping *mapping = &mappings[page];
	uint64_t request[4] = { (uintptr_t)address_of(page), mapping->length };
	bool poisoned;

	if (mapping->of_file || enrol(page, mapping->length, UFFDIO_REGISTER_MODE_MISSING))
		return false;
	poisoned = !ioctl(userfault_file(mapping->style), _IOWR(UFFDIO, 0x08, request), request);
	MUST(withdraw(page, mapping->length) == 0);
	return poisoned;
}

/* Either would take the place of a mark, so a tracked page gets neither. */
static int discard(int page)
{
	struct mapping *mapping = &mappings[page];
	bool may_bar = !mapping->tracked && mapping->style == PLAIN && !mapping->guarded;
	bool is_huge = mapping->length == HUGE;
	size_t odd_length = !is_huge ? 1 : page + 1 < PAGES && mapping[1].length == HUGE ? HUGE + PAGE : HUGE;

	if (may_bar && has_variant("guarded") && (mapping->guarded = !madvise(address_of(page), mapping->length, GUARD_INSTALL)))
		return 0;
	if (advise(page, has_variant("unaligned") ? odd_length : mapping->length, MADV_DONTNEED))
		return -1;
	mapping->poisoned = may_bar && has_variant("poisoned") && poison(page);
	return 0;
}

/* It fails with ENOTRECOVERABLE if an access has got through. */
static int unbar(int page)
{
	struct mapping *mapping = &mappings[page];
	int lifting = mapping->guarded ? GUARD_REMOVE : MADV_DONTNEED;

	if (!mapping->guarded && !mapping->poisoned)
		return 0;
	mapping->guarded = mapping->poisoned = false;
	if (madvise(address_of(page), PAGE, 22 /* MADV_POPULATE_READ */) == 0)
		return errno = ENOTRECOVERABLE;
	return advise(page, mapping->length, lifting) ||
	       (mapping->tracked && write_protect(page, mapping->length, UFFDIO_WRITEPROTECT_MODE_WP));
}
