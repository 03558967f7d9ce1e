// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/cowcheck: a test driver for root. cowcheck.h describes its ioctls. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

union argument {
	u32 handle;
	u64 address;
	struct cowcheck_take take;
	struct cowcheck_word word;
	struct cowcheck_inspect inspect;
	struct cowcheck_inspect_other other;
	struct cowcheck_unshare unshare;
	struct cowcheck_hold hold;
	struct cowcheck_translation translation;
	struct cowcheck_selftest selftest;
	struct cowcheck_benchmark benchmark;
};

static int inspect(struct client *client, struct cowcheck_inspect *request)
{
	memset(&request->page, 0, sizeof(request->page));
	switch (request->by) {
	case COWCHECK_BY_ADDRESS:
		return describe_address(current->mm, request->which, &request->page);
	case COWCHECK_BY_HANDLE:
		return reference_describe(client, request->which, &request->page);
	case COWCHECK_BY_FRAME:
		return describe_frame(request->which, &request->page);
	}
	return -EINVAL;
}

/* Not one of this module's, which could then keep itself open. */
static int keep_file(struct client *client, u32 descriptor)
{
	struct file *file = fget(descriptor);
	u32 index;
	int err;

	if (!file)
		return -EBADF;
	err = file->f_op->owner == THIS_MODULE ? -EINVAL : xa_alloc(&client->files, &index, file, xa_limit_31b, GFP_KERNEL);
	if (err)
		fput(file);
	return err;
}

static int dispatch(struct client *client, unsigned int command, union argument *arg)
{
	switch (command) {
	case COWCHECK_TAKE:
		return reference_take(client, &arg->take);
	case COWCHECK_RELEASE:
		return reference_release(client, arg->handle);
	case COWCHECK_READ:
	case COWCHECK_WRITE:
		return reference_access(client, &arg->word, command == COWCHECK_WRITE);
	case COWCHECK_FILL:
		return reference_fill(client, &arg->word);
	case COWCHECK_KEEP_FILE:
		return keep_file(client, arg->handle);
	case COWCHECK_INSPECT:
		return inspect(client, &arg->inspect);
	case COWCHECK_INSPECT_OTHER:
		return describe_other(&arg->other);
	case COWCHECK_UNSHARE:
		return unshare_range(&arg->unshare);
	case COWCHECK_WRPROTECT:
		return write_protect(arg->address);
	case COWCHECK_HINT:
		return place_hint(arg->address);
	case COWCHECK_RENEW:
		return renew_translation(&arg->translation);
	case COWCHECK_COUNT_STRAYS:
		return count_strays();
	case COWCHECK_HOLD:
		return hold_take(client, &arg->hold);
	case COWCHECK_DROP_HOLDS:
		holds_drop(client);
		return 0;
	case COWCHECK_NEW_GATE:
		return gate_create();
	case COWCHECK_SELFTEST:
		return aggregator_selftest(&arg->selftest);
	case COWCHECK_BENCHMARK:
		return aggregator_benchmark(&arg->benchmark);
	}
	return -ENOTTY;
}

static long cowcheck_ioctl(struct file *file, unsigned int command, unsigned long pointer)
{
	void __user *user = (void __user *)pointer;
	size_t size = _IOC_SIZE(command);
	union argument arg;
	int err;

	/* Checked on every call, because an open file can outlive its owner's privilege. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (size > sizeof(arg))
		return -ENOTTY;
	if (copy_from_user(&arg, user, size))
		return -EFAULT;
	err = dispatch(file->private_data, command, &arg);
	if (err || !(_IOC_DIR(command) & _IOC_READ) || !copy_to_user(user, &arg, size))
		return err;
	if (command == COWCHECK_TAKE)
		reference_release(file->private_data, arg.take.handle);
	return -EFAULT;
}

static int cowcheck_open(struct inode *inode, struct file *file)
{
	struct client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	references_init(client);
	holds_init(client);
	xa_init_flags(&client->files, XA_FLAGS_ALLOC);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int cowcheck_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;
	unsigned long index;
	struct file *kept;

	xa_for_each(&client->files, index, kept)
		fput(kept);
	xa_destroy(&client->files);
	holds_destroy(client);
	references_destroy(client);
	kfree(client);
	return 0;
}

static const struct file_operations cowcheck_operations = {
	.owner = THIS_MODULE,
	.open = cowcheck_open,
	.release = cowcheck_release,
	.unlocked_ioctl = cowcheck_ioctl,
};

static struct miscdevice cowcheck_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cowcheck",
	.fops = &cowcheck_operations,
	.mode = 0600,
};
module_misc_device(cowcheck_device);

MODULE_DESCRIPTION("Pins, references and page state for replaying copy-on-write scenarios");
MODULE_LICENSE("Dual MIT/GPL");
