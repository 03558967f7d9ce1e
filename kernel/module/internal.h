/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef COWCHECK_INTERNAL_H
#define COWCHECK_INTERNAL_H

#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "../cowcheck.h"
#include "versions.h"

/* What one open file holds. */
struct client {
	struct mutex references_lock;
	struct xarray references;

	/* A lock of its own: releasing a reference may wait for a folio that a hold has locked. */
	struct mutex holds_lock;
	struct list_head holds;
	unsigned int nr_holds;
	struct delayed_work lapse;

	struct xarray files;
};

/* references.c */
void references_init(struct client *client);
void references_destroy(struct client *client);
int reference_take(struct client *client, struct cowcheck_take *take);
int reference_release(struct client *client, u32 handle);
int reference_access(struct client *client, struct cowcheck_word *word, bool write);
int reference_fill(struct client *client, struct cowcheck_word *word);
int reference_describe(struct client *client, u64 handle, struct cowcheck_page *out);

static inline void access_word(struct page *page, struct cowcheck_word *word, bool write)
{
	u64 *at = kmap_local_page(page) + word->offset;

	if (write)
		WRITE_ONCE(*at, word->value);
	else
		word->value = READ_ONCE(*at);
	kunmap_local(at);
}

/* mirrors.c */
struct mirror;

#ifdef CONFIG_HMM_MIRROR
struct mirror *mirror_create(unsigned long address);
void mirror_destroy(struct mirror *mirror);
int mirror_access(struct mirror *mirror, struct cowcheck_word *word, bool write);
void mirror_describe(struct mirror *mirror, struct cowcheck_page *out);
void mirrors_forget(struct mm_struct *mm);
#else
#define mirror_create(address) ERR_PTR(-EOPNOTSUPP)
#define mirror_destroy(mirror) ((void)0)
#define mirror_access(mirror, word, write) (-EOPNOTSUPP)
#define mirror_describe(mirror, out) ((void)0)
#define mirrors_forget(mm) ((void)0)
#endif

/* inspect.c */
struct entry {
	struct vm_area_struct *vma;
	unsigned long address;
	/* `pte` is NULL under a huge entry. */
	pmd_t *pmd;
	pte_t *pte;
};

int with_entry(struct mm_struct *mm, u64 address, int (*visit)(const struct entry *entry, void *data), void *data);
bool is_zero(struct folio *folio);
struct page *get_frame(u64 frame);
void describe_page(struct page *page, struct cowcheck_page *out);
int describe_address(struct mm_struct *mm, u64 address, struct cowcheck_page *out);
int describe_other(struct cowcheck_inspect_other *request);
int describe_frame(u64 frame, struct cowcheck_page *out);

/* strays.c */
int count_strays(void);

/* faults.c */
int unshare_range(const struct cowcheck_unshare *range);
int change_entry(u64 address, int (*change)(const struct entry *entry, void *unused));
int write_protect(u64 address);

/* hints.c */
int place_hint(u64 address);

/* tlb.c */
int renew_translation(struct cowcheck_translation *translation);

/* holds.c */
void holds_init(struct client *client);
void holds_destroy(struct client *client);
int hold_take(struct client *client, const struct cowcheck_hold *request);
void holds_drop(struct client *client);

/* gate.c */
int gate_create(void);

/* aggregator.c */
int aggregator_selftest(struct cowcheck_selftest *test);
int aggregator_benchmark(struct cowcheck_benchmark *benchmark);

#endif
