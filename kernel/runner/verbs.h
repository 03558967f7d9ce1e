/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Written by `make export` from the table in src/cowcheck/systems/cow/operations.py. */

#define ACTOR_VERBS(X) \
	X(WRITE, "write") \
	X(FORK, "fork") \
	X(PIN, "pin") \
	X(GET, "get") \
	X(RELEASE, "release") \
	X(READ, "read") \
	X(MAP, "map") \
	X(UNMAP, "unmap") \
	X(EXIT, "exit") \
	X(MPROTECT, "mprotect") \
	X(WRPROTECT, "wrprotect") \
	X(TOUCH, "touch") \
	X(UNSHARE, "unshare") \
	X(FAULT_WRITE, "fault write") \
	X(FAULT_UNSHARE, "fault unshare") \
	X(FAULT_READ, "fault read") \
	X(UNMAP_ALL, "unmap all") \
	X(MPROTECT_WHOLE, "mprotect whole") \
	X(PROTECT_RO, "protect ro") \
	X(PROTECT_RO_WHOLE, "protect ro whole") \
	X(PROTECT_RO_HUGE, "protect ro huge") \
	X(PROTECT_RW, "protect rw") \
	X(FORCE, "force") \
	X(DONTNEED, "dontneed") \
	X(SUPPLY, "supply") \
	X(FAULT_ABSENT, "fault absent") \
	X(DONTFORK, "dontfork") \
	X(DOFORK, "dofork") \
	X(WIPEONFORK, "wipeonfork") \
	X(LAZYFREE, "lazyfree") \
	X(LAZYFREE_WHOLE, "lazyfree whole") \
	X(REMAP, "remap") \
	X(MOVE, "move") \
	X(REMAP_WHOLE, "remap whole") \
	X(MOVE_WHOLE, "move whole") \
	X(ROUNDTRIP_REMAP, "roundtrip remap") \
	X(ROUNDTRIP_MOVE, "roundtrip move") \
	X(TRACK, "track") \
	X(UNTRACK, "untrack") \
	X(TRACK_WHOLE, "track whole") \
	X(UNTRACK_WHOLE, "untrack whole") \
	X(TRACK_SOFT, "track soft") \
	X(COLLAPSE, "collapse") \
	X(NUMA, "numa") \
	X(FAULT_NUMA, "fault numa") \
	X(TO_DEVICE, "to_device") \
	X(TO_DEVICE_WHOLE, "to_device whole") \
	X(DEVICE_EXCLUSIVE, "device_exclusive") \
	X(FAULT_DEVICE, "fault device") \
	X(MIRROR, "mirror") \
	X(SCAN, "scan") \
	X(DONTNEED_ALL, "dontneed all") \
	X(LAZYFREE_ALL, "lazyfree all") \
	X(PROTECT_RO_ALL, "protect ro all") \
	X(PROTECT_RW_ALL, "protect rw all") \
	X(TRACK_ALL, "track all") \
	X(UNTRACK_ALL, "untrack all") \
	X(TO_DEVICE_ALL, "to_device all") \
	X(CALL_AGE, "call age") \
	X(CALL_COLD, "call cold") \
	X(CALL_PAGEOUT, "call pageout") \
	X(CALL_WILLNEED, "call willneed") \
	X(CALL_POPULATE, "call populate") \
	X(CALL_PREFAULT, "call prefault") \
	X(CALL_UNMERGE, "call unmerge") \
	X(CALL_MLOCK, "call mlock") \
	X(CALL_MUNLOCK, "call munlock") \
	X(CALL_MBIND, "call mbind") \
	X(CALL_COPY, "call copy") \
	X(CALL_SPLICE, "call splice") \
	X(CALL_COLLIDE, "call collide") \
	X(CALL_TRIM, "call trim") \
	X(CALL_INSPECT, "call inspect") \
	X(CALL_STARVE, "call starve") \
	X(CALL_SHRINK, "call shrink")

#define KERNEL_VERBS(X) \
	X(SPLIT, "split") \
	X(SWAPOUT, "swapout") \
	X(SWAPOUT_CACHED, "swapout cached") \
	X(EVICT, "evict") \
	X(UNCACHE, "uncache") \
	X(MIGRATE, "migrate") \
	X(MIGRATE_START, "migrate start") \
	X(MIGRATE_FINISH, "migrate finish") \
	X(MERGE, "merge") \
	X(MERGE_ALONE, "merge alone") \
	X(SWAPOFF, "swapoff") \
	X(SWAPOFF_ENTRY, "swapoff entry") \
	X(SWAPOUT_WHOLE, "swapout whole") \
	X(SWAPOUT_WHOLE_CACHED, "swapout whole cached") \
	X(MIGRATE_WHOLE, "migrate whole") \
	X(MIGRATE_WHOLE_START, "migrate whole start") \
	X(RECLAIM, "reclaim") \
	X(MERGE_ZERO, "merge zero") \
	X(TRUNCATE, "truncate")
