// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Pins, plain references and mirrors, used as a device would use them. */
#include <linux/slab.h>

#include "internal.h"

#define TAKE_FLAGS \
	(COWCHECK_TAKE_PIN | COWCHECK_TAKE_WRITE | COWCHECK_TAKE_LONGTERM | COWCHECK_TAKE_SLOW | COWCHECK_TAKE_RANGED | \
	 COWCHECK_TAKE_MIRROR)

struct reference {
	/* It has one of these. */
	struct page *page;
	struct mirror *mirror;
	u32 flags;
	bool written;
};

static void let_go(struct page *page, u32 flags, bool written)
{
	if (flags & COWCHECK_TAKE_PIN) {
		unpin_user_pages_dirty_lock(&page, 1, written);
		return;
	}
	if (written)
		set_page_dirty_lock(page);
	put_page(page);
}

static void drop(struct reference *reference)
{
	if (reference->mirror)
		mirror_destroy(reference->mirror);
	else
		let_go(reference->page, reference->flags, reference->written);
	kfree(reference);
}

void references_init(struct client *client)
{
	mutex_init(&client->references_lock);
	xa_init_flags(&client->references, XA_FLAGS_ALLOC);
}

void references_destroy(struct client *client)
{
	struct reference *reference;
	unsigned long handle;

	xa_for_each(&client->references, handle, reference)
		drop(reference);
	xa_destroy(&client->references);
}

static int take_pages(unsigned long address, int count, u32 flags, struct page **pages)
{
	unsigned int gup = (flags & COWCHECK_TAKE_WRITE ? FOLL_WRITE : 0) | (flags & COWCHECK_TAKE_LONGTERM ? FOLL_LONGTERM : 0);
	bool pin = flags & COWCHECK_TAKE_PIN;
	int taken;

	if (!(flags & COWCHECK_TAKE_SLOW))
		return (pin ? pin_user_pages_fast : get_user_pages_fast)(address, count, gup, pages);
	mmap_read_lock(current->mm);
	taken = (pin ? pin_user_pages : get_user_pages)(address, count, gup, pages NO_VMAS);
	mmap_read_unlock(current->mm);
	return taken;
}

/* Each of Linux's ways to unpin a range must give back every pin, even two of one folio. */
static void pin_pair_in_passing(unsigned long address, u32 flags)
{
	bool write = flags & COWCHECK_TAKE_WRITE;
	struct page *pages[2];
	int way, taken;

	for (way = 0; way < 2 && (taken = take_pages(address, 2, flags, pages)) > 0; way++) {
		if (way && taken == 2 && page_to_pfn(pages[1]) == page_to_pfn(pages[0]) + 1)
			unpin_user_page_range_dirty_lock(pages[0], 2, write);
		else
			unpin_user_pages_dirty_lock(pages, taken, write && !way);
	}
}

static int take_page(unsigned long address, u32 flags, struct page **page)
{
	struct page *pages[2];
	int taken = flags & COWCHECK_TAKE_RANGED && address ? take_pages(address - PAGE_SIZE, 2, flags, pages) : 0;

	if (taken > 0)
		let_go(pages[0], flags, false);
	if (taken < 2)
		return take_pages(address, 1, flags, page);
	if (flags & COWCHECK_TAKE_PIN)
		pin_pair_in_passing(address - PAGE_SIZE, flags);
	*page = pages[1];
	return 1;
}

int reference_take(struct client *client, struct cowcheck_take *take)
{
	bool pin = take->flags & COWCHECK_TAKE_PIN, longterm = take->flags & COWCHECK_TAKE_LONGTERM;
	struct reference *reference;
	int taken, err;

	if (take->flags & ~TAKE_FLAGS || (longterm && !pin) || !PAGE_ALIGNED(take->address))
		return -EINVAL;
	if (take->address >= TASK_SIZE)
		return -EFAULT;
	reference = kzalloc(sizeof(*reference), GFP_KERNEL);
	if (!reference)
		return -ENOMEM;
	reference->flags = take->flags;
	if (take->flags & COWCHECK_TAKE_MIRROR) {
		reference->mirror = mirror_create(take->address);
		taken = PTR_ERR_OR_ZERO(reference->mirror) ?: 1;
	} else {
		taken = take_page(take->address, take->flags, &reference->page);
	}
	if (taken != 1) {
		kfree(reference);
		return taken < 0 ? taken : -EFAULT;
	}
	err = xa_alloc(&client->references, &take->handle, reference,
		       XA_LIMIT(0, COWCHECK_MAX_REFERENCES - 1), GFP_KERNEL);
	if (err)
		drop(reference);
	return err == -EBUSY ? -EMFILE : err;
}

int reference_release(struct client *client, u32 handle)
{
	struct reference *reference;

	mutex_lock(&client->references_lock);
	reference = xa_erase(&client->references, handle);
	mutex_unlock(&client->references_lock);
	if (!reference)
		return -ENOENT;
	drop(reference);
	return 0;
}

int reference_access(struct client *client, struct cowcheck_word *word, bool write)
{
	struct reference *reference;
	int err = 0;

	if (word->offset >= PAGE_SIZE || !IS_ALIGNED(word->offset, sizeof(word->value)))
		return -EINVAL;
	mutex_lock(&client->references_lock);
	reference = xa_load(&client->references, word->handle);
	if (!reference) {
		err = -ENOENT;
	} else if (write && !(reference->flags & COWCHECK_TAKE_WRITE)) {
		err = -EACCES;
	} else if (reference->mirror) {
		err = mirror_access(reference->mirror, word, write);
	} else {
		access_word(reference->page, word, write);
		reference->written |= write;
	}
	mutex_unlock(&client->references_lock);
	return err;
}

int reference_fill(struct client *client, struct cowcheck_word *word)
{
	struct reference *reference;
	int err;

	mutex_lock(&client->references_lock);
	reference = xa_load(&client->references, word->handle);
	err = reference && reference->mirror ? mirror_access(reference->mirror, NULL, word->value) : -ENOENT;
	mutex_unlock(&client->references_lock);
	return err;
}

int reference_describe(struct client *client, u64 handle, struct cowcheck_page *out)
{
	struct reference *reference;

	mutex_lock(&client->references_lock);
	reference = xa_load(&client->references, handle);
	if (reference && reference->mirror)
		mirror_describe(reference->mirror, out);
	else if (reference)
		describe_page(reference->page, out);
	mutex_unlock(&client->references_lock);
	return reference ? 0 : -ENOENT;
}
