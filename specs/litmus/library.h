/*
 * What a litmus test may call besides the primitives of tools/memory-model. See docs/reference/litmus-format.md.
 * The names that start with two underscores are built into the translator.
 */

#define NULL 0
#define EFAULT 14

int ATOMIC_INIT(int value) { return value; }
int likely(bool condition) { return condition; }
int unlikely(bool condition) { return condition; }
void cpu_relax(void) { }

void BUG_ON(bool condition) { assert(!condition); }
void VM_BUG_ON(bool condition) { assert(!condition); }
bool WARN_ON(bool condition) { assert(!condition); return condition; }
bool WARN_ON_ONCE(bool condition) { return WARN_ON(condition); }
void VM_WARN_ON(bool condition) { assert(!condition); }
void VM_WARN_ON_ONCE(bool condition) { assert(!condition); }

/* A PTE is the address of a page, which is one variable, with flags in its low eight bits. */

#define PTE_PRESENT 1
#define PTE_WRITE 2
#define PTE_DIRTY 4

int *pte_page(pte_t pte) { return pte & ~255; }
bool pte_present(pte_t pte) { return pte & PTE_PRESENT; }
bool pte_write(pte_t pte) { return pte & PTE_WRITE; }
bool pte_dirty(pte_t pte) { return pte & PTE_DIRTY; }

pte_t ptep_get(pte_t *ptep) { return READ_ONCE(*ptep); }
void set_pte(pte_t *ptep, pte_t pte) { WRITE_ONCE(*ptep, pte); }

/* These two order nothing, as on arm64. */
pte_t ptep_get_and_clear(pte_t *ptep) { return xchg_relaxed(ptep, 0); }
void ptep_set_wrprotect(pte_t *ptep) { atomic_andnot(PTE_WRITE, ptep); }

pte_t ptep_clear_flush(pte_t *ptep)
{
	pte_t pte = ptep_get_and_clear(ptep);

	flush_tlb_page(ptep);
	return pte;
}

/* A user's accesses go through the TLB. Before it faults, the CPU looks at the page table itself. */

int user_read(pte_t *ptep)
{
	int value = -EFAULT;
	pte_t pte;

	__begin_access(ptep);
	pte = __walk(ptep);
	if (!pte_present(pte))
		pte = ptep_get(ptep);
	if (pte_present(pte))
		value = READ_ONCE(*pte_page(pte));
	__end_access();
	return value;
}

bool user_write(pte_t *ptep, int value)
{
	int writable = PTE_PRESENT | PTE_WRITE;
	pte_t pte;

	__begin_access(ptep);
	pte = __walk(ptep);
	if ((pte & writable) != writable || !pte_dirty(pte))
		pte = __set_bits_if(ptep, PTE_DIRTY, writable);
	if ((pte & writable) == writable)
		WRITE_ONCE(*pte_page(pte), value);
	__end_access();
	return (pte & writable) == writable;
}

/* Reference counts. Each takes the counter, since there are no structures. */

#define GUP_PIN_COUNTING_BIAS 1024

int folio_ref_count(atomic_t *count) { return atomic_read(count); }
void folio_ref_add(atomic_t *count, int refs) { atomic_add(refs, count); }
void folio_ref_sub(atomic_t *count, int refs) { atomic_sub(refs, count); }
void folio_get(atomic_t *count) { atomic_inc(count); }
bool folio_try_get(atomic_t *count) { return atomic_add_unless(count, 1, 0); }
bool folio_put(atomic_t *count) { return atomic_dec_and_test(count); }
bool folio_ref_freeze(atomic_t *count, int expected) { return atomic_cmpxchg(count, expected, 0) == expected; }
void folio_ref_unfreeze(atomic_t *count, int refs) { atomic_set_release(count, refs); }
bool folio_maybe_dma_pinned(atomic_t *count) { return atomic_read(count) >= GUP_PIN_COUNTING_BIAS; }

/* Sequence counts. The writers need a lock of their own. */

void write_seqcount_begin(seqcount_t *count)
{
	WRITE_ONCE(*count, READ_ONCE(*count) + 1);
	smp_wmb();
}

void write_seqcount_end(seqcount_t *count)
{
	smp_wmb();
	WRITE_ONCE(*count, READ_ONCE(*count) + 1);
}

int raw_read_seqcount(seqcount_t *count) { return smp_load_acquire(count); }

int read_seqcount_begin(seqcount_t *count)
{
	int start;

	do {
		start = raw_read_seqcount(count);
	} while (start & 1);
	return start;
}

bool read_seqcount_retry(seqcount_t *count, int start)
{
	smp_rmb();
	return READ_ONCE(*count) != start;
}
