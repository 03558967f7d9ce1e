/* A program that was compiled against the released cowcheck.h has these numbers built in. */
#include <stddef.h>

#include "cowcheck.h"

#define IS(name, value) _Static_assert(COWCHECK_##name == value, #name " has changed")
#define AT(type, member, offset) _Static_assert(offsetof(struct cowcheck_##type, member) == offset, #member " has moved")

IS(MAX_REFERENCES, 1024); IS(MAX_HOLDS, 4096); IS(MAX_HOLD_COUNT, 1048576); IS(LOCK_SECONDS, 10);
IS(MAX_THREADS, 16); IS(MAX_ROUNDS, 10000000); IS(MAX_FOLIO_PAGES, 512); IS(TAKE_PIN, 1); IS(TAKE_WRITE, 2);
IS(TAKE_LONGTERM, 4); IS(BY_ADDRESS, 0); IS(BY_HANDLE, 1); IS(BY_FRAME, 2); IS(PRESENT, 1); IS(SWAPPED, 2);
IS(WRITABLE, 4); IS(HUGE_ENTRY, 8); IS(DIRTY, 8192); IS(EXCLUSIVE, 16); IS(ANON, 32); IS(KSM, 64);
IS(ZERO, 128); IS(HUGETLB, 256); IS(MAYBE_PINNED, 512); IS(SWAPCACHE, 1024); IS(WRITEBACK, 2048);
IS(WAITERS, 4096); IS(UNSHARE_READ_ONLY, 1); IS(PAPER, 0); IS(COMPACT, 1); IS(PER_PAGE, 2);
IS(TAKE, 3222323201); IS(RELEASE, 1074053122); IS(READ, 3222323203); IS(WRITE, 1074839556);
IS(INSPECT, 3225468933); IS(UNSHARE, 1075363846); IS(WRPROTECT, 1074315271); IS(HOLD, 1074839560);
IS(DROP_HOLDS, 49161); IS(SELFTEST, 3224420362); IS(BENCHMARK, 3223371787);

AT(take, flags, 8); AT(take, handle, 12); AT(word, offset, 4); AT(word, value, 8); AT(page, folio, 8);
AT(page, slot, 16); AT(page, flags, 24); AT(page, pages, 28); AT(page, refcount, 32); AT(page, mapcount, 36);
AT(page, node, 40); AT(page, reserved, 44); AT(inspect, which, 8); AT(inspect, page, 16);
AT(unshare, length, 8); AT(unshare, flags, 16); AT(hold, count, 8); AT(hold, lock, 12);
AT(selftest, threads, 4); AT(selftest, rounds, 8); AT(selftest, id_step, 12); AT(selftest, seed, 16);
AT(selftest, exclusive, 24); AT(selftest, shared, 32); AT(selftest, wrong, 40); AT(benchmark, pages, 4);
AT(benchmark, rounds, 8); AT(benchmark, map_unmap_ns, 16); AT(benchmark, query_ns, 24);
