// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Pauses a migration. Linux unmaps a whole batch of folios before it moves any, and a file moves its own. So
 * a page of this file at the head of the batch holds up the rest, with their migration entries in place.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "internal.h"

#if LINUX_BEFORE(6, 8)
int gate_create(void)
{
	return -EOPNOTSUPP;
}
#else
struct gate {
	/* Only compared. Compaction must not be held up. */
	struct task_struct *mover;
	bool is_reached;
	wait_queue_head_t opening;
};

static int hold_up(struct address_space *mapping, struct folio *to, struct folio *from, enum migrate_mode mode)
{
	struct gate *gate = mapping->host->i_private;

	if (READ_ONCE(gate->mover) == current) {
		WRITE_ONCE(gate->is_reached, true);
		wait_event_killable(gate->opening, !READ_ONCE(gate->mover));
	}
	return -EBUSY;
}

static const struct address_space_operations page_operations = {
	.dirty_folio = noop_dirty_folio,
	.migrate_folio = hold_up,
};

/* Page n lies on node n, since a page that is at its goal already joins no batch. */
static vm_fault_t gate_fault(struct vm_fault *fault)
{
	struct address_space *mapping = fault->vma->vm_file->f_mapping;
	struct folio *folio = filemap_lock_folio(mapping, fault->pgoff);

	if (IS_ERR(folio)) {
		if (fault->pgoff >= MAX_NUMNODES || !node_online(fault->pgoff))
			return VM_FAULT_SIGBUS;
		folio = __folio_alloc_node(GFP_KERNEL | __GFP_THISNODE | __GFP_ZERO, 0, fault->pgoff);
		if (!folio)
			return VM_FAULT_OOM;
		if (filemap_add_folio(mapping, folio, fault->pgoff, GFP_KERNEL)) {
			folio_put(folio);
			return VM_FAULT_SIGBUS;
		}
		folio_mark_uptodate(folio);
	}
	fault->page = &folio->page;
	return VM_FAULT_LOCKED;
}

static const struct vm_operations_struct mapping_operations = { .fault = gate_fault };

static int gate_mmap(struct file *file, struct vm_area_struct *vma)
{
	vma->vm_ops = &mapping_operations;
	return 0;
}

static long gate_ioctl(struct file *file, unsigned int command, unsigned long unused)
{
	struct gate *gate = file->private_data;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	switch (command) {
	case COWCHECK_GATE_SHUT:
		WRITE_ONCE(gate->mover, current);
		return 0;
	case COWCHECK_GATE_IS_REACHED:
		return READ_ONCE(gate->is_reached);
	case COWCHECK_GATE_OPEN:
		WRITE_ONCE(gate->is_reached, false);
		WRITE_ONCE(gate->mover, NULL);
		wake_up(&gate->opening);
		return 0;
	}
	return -ENOTTY;
}

/* The inode may outlast the module. */
static int gate_release(struct inode *inode, struct file *file)
{
	truncate_inode_pages(file->f_mapping, 0);
	file->f_mapping->a_ops = &empty_aops;
	kfree(file->private_data);
	return 0;
}

static const struct file_operations file_operations = {
	.owner = THIS_MODULE,
	.mmap = gate_mmap,
	.unlocked_ioctl = gate_ioctl,
	.release = gate_release,
};

int gate_create(void)
{
	struct gate *gate = kzalloc(sizeof(*gate), GFP_KERNEL);
	struct file *file;
	int number;

	if (!gate)
		return -ENOMEM;
	init_waitqueue_head(&gate->opening);
	file = anon_inode_create_getfile("[cowcheck-gate]", &file_operations, gate, O_RDONLY, NULL);
	if (IS_ERR(file)) {
		kfree(gate);
		return PTR_ERR(file);
	}
	file_inode(file)->i_private = gate;
	file->f_mapping->a_ops = &page_operations;
	number = get_unused_fd_flags(O_CLOEXEC);
	if (number < 0)
		fput(file);
	else
		fd_install(number, file);
	return number;
}
#endif
