/* A user of the released agg_sync.h. The typed pointers pin each function's signature. */
#include <stddef.h>
#include <stdio.h>

#include "agg_sync.h"

#define EXERCISE(agg) do {									\
	void (*unit)(struct agg##_unit *, agg_word) = agg##_unit;				\
	void (*map)(struct agg *, const struct agg##_unit *, agg_word) = agg##_map;		\
	void (*unmap)(struct agg *, const struct agg##_unit *, agg_word) = agg##_unmap;		\
	_Bool (*query)(const struct agg *, const struct agg##_unit *, agg_word) = agg##_query;	\
	agg_word (*count)(const struct agg *) = agg##_count;					\
	void (*add)(struct agg##_state *, const struct agg##_unit *, agg_word) = agg##_add;	\
	void (*drop)(struct agg##_state *, const struct agg##_unit *, agg_word) = agg##_remove;	\
	_Bool (*exclusive)(const struct agg##_state *, const struct agg##_unit *, agg_word) =	\
		agg##_exclusive;								\
	struct agg folio = {0};									\
	struct agg##_unit mine, other;								\
												\
	printf(#agg ": %zu bytes, state at %zu, unit of %zu\n", sizeof(folio),			\
	       offsetof(struct agg, state), sizeof(mine));					\
	unit(&mine, 7);										\
	unit(&other, 4000000);									\
	map(&folio, &mine, 512);								\
	map(&folio, &other, 3);									\
	printf("shared: count %llu, exclusive %d, words", count(&folio), query(&folio, &mine, 512)); \
	for (int i = 0; i < AGG_WORDS(folio.state); i++)					\
		printf(" %llx", folio.state.word[i]);						\
	unmap(&folio, &other, 3);								\
	printf("\nalone: count %llu, exclusive %d\n", count(&folio), query(&folio, &mine, 512)); \
	add(&folio.state, &other, 1);								\
	printf("added: exclusive %d\n", exclusive(&folio.state, &mine, 512));			\
	drop(&folio.state, &other, 1);								\
	printf("removed: exclusive %d\n", exclusive(&folio.state, &mine, 512));			\
} while (0)

static void use_the_lock(void)
{
	agg_word seq = 0, shared[2] = {1, 2}, copy[2], seen = agg_acquire(&seq);

	agg_fetch(copy, shared, 2);
	copy[1] += 40;
	agg_publish(shared, copy, 2);
	printf("locked: seq %llu\n", seq);
	agg_release(&seq, seen);
	agg_snapshot(copy, &seq, shared, 2);
	printf("released: seq %llu, words %llu %llu\n", seq, copy[0], copy[1]);
}

int main(void)
{
	EXERCISE(agg_paper);
	EXERCISE(agg_compact);
	use_the_lock();
	return 0;
}
