// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Secondary MMUs of one entry. Each keeps its page, with no reference, until a notifier tells it. */
#include <linux/hmm.h>
#include <linux/hugetlb.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

#ifdef CONFIG_HMM_MIRROR

struct mirror {
	struct mmu_interval_notifier notifier;
	struct list_head list;
	struct page *page;
	/* That of the mapping's pages, which is huge in hugetlb memory. */
	unsigned long size;
	bool writable;
};

/* For the list, and for the page of each. */
static DEFINE_SPINLOCK(lock);
static LIST_HEAD(mirrors);

/* A device may use any part of a page, so it has been told only if the range has all of it. */
static bool invalidate(struct mmu_interval_notifier *notifier, const struct mmu_notifier_range *range,
		       unsigned long sequence)
{
	struct mirror *mirror = container_of(notifier, struct mirror, notifier);

	spin_lock(&lock);
	mmu_interval_set_seq(notifier, sequence);
	if (range->end - notifier->interval_tree.start >= mirror->size)
		mirror->page = NULL;
	spin_unlock(&lock);
	return true;
}

static const struct mmu_interval_notifier_ops operations = { .invalidate = invalidate };

struct mirror *mirror_create(unsigned long address)
{
	struct mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL);
	int err;

	if (!mirror)
		return ERR_PTR(-ENOMEM);
	err = mmu_interval_notifier_insert(&mirror->notifier, current->mm, address, PAGE_SIZE, &operations);
	if (err) {
		kfree(mirror);
		return ERR_PTR(err);
	}
	spin_lock(&lock);
	list_add(&mirror->list, &mirrors);
	spin_unlock(&lock);
	return mirror;
}

void mirror_destroy(struct mirror *mirror)
{
	spin_lock(&lock);
	list_del(&mirror->list);
	spin_unlock(&lock);
	mmu_interval_notifier_remove(&mirror->notifier);
	kfree(mirror);
}

/* Modules cannot call the notifiers, so this stands in for that where the module changes an entry. */
void mirrors_forget(struct mm_struct *mm)
{
	struct mirror *mirror;

	spin_lock(&lock);
	list_for_each_entry(mirror, &mirrors, list)
		if (mirror->notifier.mm == mm)
			mirror->page = NULL;
	spin_unlock(&lock);
}

/* A store sets no dirty bit, so the page is made dirty as it is mapped for writing. */
static int copy_entry(struct mirror *mirror, bool write)
{
	unsigned long address = mirror->notifier.interval_tree.start, entry, size;
	struct hmm_range range = {
		.notifier = &mirror->notifier,
		.notifier_seq = mmu_interval_read_begin(&mirror->notifier),
		.start = address,
		.end = address + PAGE_SIZE,
		.hmm_pfns = &entry,
		.default_flags = HMM_PFN_REQ_FAULT | (write ? HMM_PFN_REQ_WRITE : 0),
	};
	int err;

	mmap_read_lock(current->mm);
	err = hmm_range_fault(&range);
	size = err ? 0 : vma_kernel_pagesize(vma_lookup(current->mm, address));
	mmap_read_unlock(current->mm);
	if (err)
		return err == -EBUSY ? 0 : -EFAULT;
	spin_lock(&lock);
	if (!mmu_interval_read_retry(&mirror->notifier, range.notifier_seq)) {
		mirror->page = hmm_pfn_to_page(entry);
		mirror->size = size;
		mirror->writable = write;
		if (write)
			set_page_dirty(mirror->page);
	}
	spin_unlock(&lock);
	return 0;
}

/* With no word, it only takes the faults. */
int mirror_access(struct mirror *mirror, struct cowcheck_word *word, bool write)
{
	int err = mirror->notifier.mm == current->mm ? 0 : -EXDEV;
	bool done = false;

	while (!err && !done) {
		spin_lock(&lock);
		done = mirror->page && (mirror->writable || !write);
		if (done && word)
			access_word(mirror->page, word, write);
		spin_unlock(&lock);
		if (!done)
			err = fatal_signal_pending(current) ? -EINTR : copy_entry(mirror, write);
	}
	return err;
}

/* The page may have been freed, so this says only which it is. */
void mirror_describe(struct mirror *mirror, struct cowcheck_page *out)
{
	spin_lock(&lock);
	out->flags = COWCHECK_MIRROR;
	if (mirror->page) {
		out->frame = page_to_pfn(mirror->page);
		out->flags |= (mirror->writable ? COWCHECK_WRITABLE : 0) |
			      (is_zero(page_folio(mirror->page)) ? COWCHECK_ZERO : 0);
	}
	spin_unlock(&lock);
}

#endif
