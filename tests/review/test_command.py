"""`cowcheck review` on Debian's Linux 7.3. The README's test has a harmful patch too."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, TIMEOUT, answer, cowcheck

from cowcheck.core.errors import MissingTool
from cowcheck.host.paths import KERNEL
from cowcheck.linux.boot import hooks, source
from cowcheck.linux.review import baseline, bases, conduct, flow, patches, reach, suite, witnesses, workshop
from cowcheck.linux.review.result import Review

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "c++"), pytest.mark.xdist_group("review")]


@pytest.fixture
def patch(write):
    """Writes my.patch, which replaces some words in a function."""
    try:
        workshop.require_tools()
        tree = source.debian_tree("7.3")
    except MissingTool as missing:
        pytest.skip(str(missing))

    def made(file, function, old, new):
        changed = write("new.c", hooks.edited((tree / file).read_text(), {function: {old: new}}))
        command = ["diff", "-u", "--label", f"a/{file}", "--label", f"b/{file}", tree / file, changed]
        return write("my.patch", subprocess.run(command, capture_output=True).stdout)

    return made


CONDITION = "mm/madvise.c", "madvise_free_pte_range", "if (pte_young(ptent) || pte_dirty(ptent))"


def test_a_harmful_patch_gets_a_short_scenario_and_a_reproducer_that_shows_it(patch):
    found = answer("review", patch("mm/ksm.c", "replace_page", "newpte = pte_mkuffd(newpte);", ""), exits=1)
    (harm,) = found["harms"]
    assert (found["verdict"], harm["property"]) == ("violated", "no_unnoticed_store")
    assert "keep_mark_on_ksm" in found["rules"]
    assert len(Path(harm["scenario"]).read_text().splitlines()) <= 10
    assert answer("run", harm["scenario"], "--design", "linux-7.3")["verdict"] == "holds"
    assert Path(harm["reproducer"]).is_file()
    assert harm["note"] == ""


def test_a_harm_that_needs_a_variant_keeps_just_that_one(patch):
    hiding = patch(
        "mm/mprotect.c",
        "change_pte_range",
        "prot_numa && pte_protnone(oldpte)",
        "!vma_is_accessible(vma) || (@)",
    )
    (harm,) = answer("review", hiding, exits=1)["harms"]
    assert re.findall("variant.*", Path(harm["scenario"]).read_text()) == ["variant inaccessible"]
    assert (Path(harm["reproducer"]).is_file(), harm["note"]) == (True, "")


# Each breaks what only one kind of scenario asks for.
NARROW = {
    "a trap": ("no_forbidden_store", "mm/migrate.c", "remove_migration_pte", "userfaultfd_rwp(vma)", "false"),
    "a move": ("no_lost_record", "mm/userfaultfd.c", "move_swap_pte", "pte_swp_mksoft_dirty", ""),
    "a handler": (
        "no_forbidden_store",
        "mm/shmem.c",
        "shmem_get_folio_gfp",
        "userfaultfd_minor(vma)",
        "false",
    ),
    "a move between like mappings": (
        "no_forbidden_store",
        "mm/userfaultfd.c",
        "validate_move_areas",
        "& VM_WRITE",
        "& VM_MAYWRITE",
    ),
    "a page that is refused": ("no_leak", "mm/memory.c", "wp_page_copy", "goto oom;", "return VM_FAULT_OOM;"),
    "a page that was never mapped": (
        "no_leak",
        "mm/huge_memory.c",
        "__do_huge_pmd_anonymous_page",
        "folio_put(folio); pte_free(vma->vm_mm, pgtable);",
        "pte_free(vma->vm_mm, pgtable);",
    ),
    "an entry that is in the way": (
        "coherence",
        "mm/userfaultfd.c",
        "check_ptes_for_batched_move",
        "!pte_none(orig_dst_pte)",
        "pte_present(orig_dst_pte)",
    ),
    "writeback": ("no_lost_record", "mm/rmap.c", "page_vma_mkclean_one", "entry = pte_wrprotect(entry);", ""),
    "the rest of a hugetlb page": (
        "coherence",
        "mm/memory.c",
        "process_huge_page",
        "l = nr_pages - n;",
        "l = nr_pages - n - 1;",
    ),
    "a hole that a handler is owed": (
        "no_forbidden_store",
        "mm/khugepaged.c",
        "collapse_file",
        "userfaultfd_missing(vma)",
        "false",
    ),
    "a page that differs in one word": (
        "isolation",
        "mm/util.c",
        "memcmp_pages",
        "PAGE_SIZE",
        "PAGE_SIZE - sizeof(long)",
    ),
    "a mirror of what mremap leaves": (
        "outdated_mirror",
        "mm/mremap.c",
        "move_page_tables",
        "pmc->old_addr, pmc->old_end); mmu_notifier_invalidate_range_start",
        "pmc->new_addr, pmc->new_addr + pmc->len_in); mmu_notifier_invalidate_range_start",
    ),
    "two pins of one folio": (
        "no_leak",
        "mm/gup.c",
        "unpin_user_pages_dirty_lock",
        "nr, FOLL_PIN",
        "1, FOLL_PIN",
    ),
    "a mirror of hugetlb memory": (
        "isolation",
        "mm/hugetlb.c",
        "hugetlb_wp",
        "vmf->address + huge_page_size(h)",
        "vmf->address + PAGE_SIZE",
    ),
}


@pytest.mark.deep
@pytest.mark.parametrize("kind", NARROW)
def test_an_actor_sees_a_broken_promise_for_itself(patch, kind):
    broken, *change = NARROW[kind]
    assert [harm["property"] for harm in answer("review", patch(*change), exits=1)["harms"]] == [broken]


@pytest.mark.deep
def test_a_page_that_keeps_its_reverse_map_shows_in_a_mapping_apart(patch):
    stuck = patch("mm/huge_memory.c", "move_pages_huge_pmd", "folio_move_anon_rmap(src_folio, dst_vma);", "")
    (harm,) = answer("review", stuck, exits=1)["harms"]
    assert "variant apart" in Path(harm["scenario"]).read_text()


@pytest.mark.deep
def test_a_new_way_to_a_bug_of_linux_s_own_is_no_alarm(patch):
    copying = patch("mm/memory.c", "__wp_can_reuse_large_anon_folio", "exclusive = true;", "")
    assert witnesses.NEAR in answer("review", copying, exits=3)["reason"]


@pytest.mark.deep
def test_a_harm_that_a_new_guest_shows_only_after_a_while_is_confirmed(patch):
    flags = "FPB_RESPECT_WRITE | FPB_RESPECT_SOFT_DIRTY"
    assert answer("review", patch("mm/rmap.c", "folio_unmap_pte_batch", flags, "0"), exits=1)["harms"]


def test_a_missing_notification_leaves_a_mirror_with_a_stale_value(patch):
    silent = patch(
        "mm/khugepaged.c", "collapse_huge_page", "mm, start_addr, end_addr);", "mm, end_addr, end_addr);"
    )
    harm, *_ = answer("review", silent, exits=1)["harms"]
    assert harm["property"] == "coherence"
    assert re.search("(?s)mirror.*collapse.*read", Path(harm["scenario"]).read_text())


@pytest.mark.deep
def test_a_flush_that_is_left_out_shows_in_the_tlb(patch):
    unflushed = patch(*CONDITION[:2], "tlb_remove_tlb_entries(tlb, pte, nr, addr);", "")
    (harm,) = answer("review", unflushed, exits=1)["harms"]
    assert (harm["property"], "lazyfree" in harm["steps"].split(": ")[-1]) == ("stale_tlb", True)


# Each with a function of Linux's that no scenario enters without it, or without either of a pair.
OWN_PATHS = {
    "watched": "mrwprotect_range",
    "guarded": "madvise_guard_install",
    "poisoned": "userfaultfd_poison",
    "retried": "mfill_copy_folio_retry",
    "misplaced": "migrate_misplaced_folio",
    "dontunmap": "dontunmap_complete",
    "handled": "userfaultfd_continue",
    ("punched", "refilled"): "shmem_fallocate",
    "file_pages": "shmem_split_large_entry",
    "file_pages_on_disk": "do_page_mkwrite",
    "hugetlb_file_pages": "hugetlb_vmtruncate",
    "hugetlb_file_pages_table": "huge_pmd_share",
    "resized": "expand_vma_in_place",
    ("spacious", "huge_files"): "zap_empty_pte_table",
    "huge_files": "do_set_pmd",
    ("huge_files_later", "huge_files_elsewhere"): "try_collapse_pte_mapped_thp",
    "synchronous": "swapin_sync",
    "khugepaged": "folio_pte_referenced",
}


@pytest.fixture
def kernel(patch):
    with workshop.opened(bases.Debian(source.debian_tree("7.3")), print) as shop:
        return shop.base()


@pytest.fixture
def unpatched(kernel):
    tests = suite.load(TIMEOUT, print).tests
    return tests, baseline.of(kernel, tests, print)


def entering(played, function):
    return [number for row in played.paths_of(function) for number, path in enumerate(row) if path]


def test_the_paths_lead_to_each_line_that_ran_and_to_few_others(unpatched, kernel):
    _, played = unpatched
    ran, admitted = played.lines.ran["mm/mprotect.c"], set()
    for function in flow.functions(kernel, ["mm/mprotect"], ["mm/mprotect.c"]):
        taken = {path for row in played.paths_of(function.name) for path in row}
        for line in ran:
            if any(
                each.admits(path) for each in function.passages("mm/mprotect.c", [line]) for path in taken
            ):
                admitted.add(line)
    idle = {line for line in ran if not ran[line]}
    assert admitted >= ran.keys() - idle
    assert len(admitted & idle) < len(idle) / 3


def test_the_unpatched_kernel_leaves_nothing_over_and_misses_no_flush(unpatched):
    tests, played = unpatched
    kinds = {line.partition(" ")[0] for number in range(len(tests)) for line in played.play(number).lines}
    assert "noticed" in kinds
    assert kinds.isdisjoint({"left", "stale"})


def test_variants_reach_code_that_the_plain_steps_do_not(unpatched):
    tests, played = unpatched
    for name, function in OWN_PATHS.items():
        reaching = [tests[number].scenario.variants for number in entering(played, function)]
        assert {any(variant.name.startswith(name) for variant in some) for some in reaching} == {True}, name


def test_calls_reach_code_that_no_other_step_does(unpatched):
    tests, played = unpatched
    own_paths = {
        "willneed": "swapin_walk_pmd_entry",
        "mbind": "queue_folios_pte_range",
        "inspect": "smaps_pte_range",
        "shrink": "drop_slab",
    }
    for name, function in own_paths.items():
        reaching = entering(played, function)
        assert {f"call {name}" in tests[number].text for number in reaching} == {True}, name


def test_a_guard_must_outlast_a_fork(patch):
    forgetful = patch(
        "mm/memory.c", "copy_nonpresent_pte", "if (marker)", "if (marker && userfaultfd_wp(dst_vma))"
    )
    (harm,) = answer("review", forgetful, exits=1)["harms"]
    assert (harm["property"], "fork" in harm["steps"]) == ("no_forbidden_store", True)
    assert (Path(harm["reproducer"]).is_file(), harm["note"]) == (True, "")


def test_a_fix_is_green_and_shows_the_harm_that_it_removes(patch):
    found = answer("review", KERNEL / "findings/huge-zero-page-loses-mark.patch")
    assert (found["verdict"], found["harms"], found["not_run"]) == ("holds", [], [])
    assert (found["fixed"][0]["property"], "track" in found["fixed"][0]["steps"]) == (
        "no_unnoticed_store",
        True,
    )
    assert 0 < found["scenarios"] < found["suite"]


def test_a_new_branch_that_is_never_taken_is_not_green(patch):
    rare = patch(
        "mm/swapfile.c",
        "unuse_pte",
        "old_pte = ptep_get(pte);",
        "@\nif (vma->vm_flags & VM_SEQ_READ)\nret = 0;",
    )
    said = cowcheck("review", rare, exits=3).stdout
    assert "(never ran): ret = 0;" in said
    assert "safe" not in said
    assert max(map(len, said.splitlines())) <= 72


@pytest.mark.deep
def test_the_loss_of_a_test_that_no_scenario_turned_is_not_green(patch):
    rash = patch("mm/swapfile.c", "unuse_pte", "|| !folio_test_uptodate(folio)", "")
    (line,) = answer("review", rash, exits=3)["not_run"]
    assert ("folio_test_uptodate" in line["text"], line["why"]) == (True, reach.NEVER_DECIDED)


def test_only_a_thorough_review_plays_past_the_limit(patch, monkeypatch):
    monkeypatch.setattr(conduct, "_ENOUGH_OF_SUITE", 20)
    monkeypatch.setattr(conduct, "_ENOUGH_PLAYS", 20)
    tree = source.debian_tree("7.3")
    young = patch("mm/swapfile.c", "unuse_pte", "pte_mkold(mk_pte(", "pte_mkyoung(mk_pte(")
    change, quick, thorough = patches.apply(patches.read(young, ""), tree), Review(), Review()
    for review in (quick, thorough):
        conduct.conduct(review, bases.Debian(tree), change, False, review is thorough, print)
    assert (quick.played, quick.left_out) == (20, quick.reaching - 20)
    assert (thorough.played, thorough.left_out) == (quick.reaching, 0)


@pytest.mark.deep
def test_a_step_that_never_ends_is_a_hang_at_that_step(patch):
    retrying = patch("mm/userfaultfd.c", "move_pages_ptes", "if (ret == -EAGAIN) ret = -EBUSY;", "")
    (harm,) = answer("review", retrying, exits=1)["harms"]
    assert (harm["property"], "again and again" in harm["says"]) == ("hang", True)
    assert re.search("(pin|get) .*: (roundtrip )?move[^;]*$", harm["steps"])


def test_the_kernel_of_a_review_has_the_fix_for_the_test_device(patch):
    tree = source.debian_tree("7.3")
    with workshop.opened(bases.Debian(tree), print) as shop:
        shop.base()
        built = (shop.tree / hooks.TEST_DEVICE).read_text()
    shipped = (tree / hooks.TEST_DEVICE).read_text()
    assert built == hooks.edited(shipped, hooks.places()[hooks.TEST_DEVICE]) != shipped


@pytest.mark.deep
def test_a_crash_is_put_at_its_step(patch):
    crashing = patch(
        "mm/swapfile.c", "unuse_pte", "old_pte = ptep_get(pte);", "@ BUG_ON(pte_swp_uffd(old_pte));"
    )
    (harm,) = answer("review", crashing, exits=1)["harms"]
    assert (harm["property"], harm["steps"].split(": ")[-1]) == ("crash", "swapoff")
    assert "kernel BUG at mm/swapfile.c:" in harm["says"]


def test_an_interrupt_a_timeout_or_a_failed_write_leaves_a_cache_that_gives_the_compiler_s_message(patch):
    with subprocess.Popen(
        [*COMMAND, "review", patch(*CONDITION, f"if ({os.getpid()})"), "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as review:
        with pytest.raises(subprocess.TimeoutExpired):
            review.wait(4)
        review.send_signal(signal.SIGINT)
        assert review.wait(TIMEOUT) == 130
    late = json.loads(cowcheck("review", "my.patch", "--timeout", "4", "--json", exits=3).stdout)
    assert ("time ran out" in late["reason"], late["not_run"][0]["file"]) == (True, "mm/madvise.c")
    # No object of the kernel's can be written whole, as on a full disk.
    cramped = subprocess.run(["prlimit", "--fsize=100000", *COMMAND, "review", "my.patch"], timeout=TIMEOUT)
    assert cramped.returncode == 3
    said = cowcheck("review", patch(*CONDITION, "if (no_such_name)"), exits=2).stderr
    assert "mm/madvise.c:" in said
    assert re.search("no_such_name. undeclared", said)


@pytest.mark.parametrize(
    ("compiler", "cause"),
    [
        ("echo aarch64-linux-gnu", "compiler for x86-64"),
        (
            '[ "$1" = -dumpmachine ] && echo x86_64 && exit; echo "ld: cannot find -lc"; exit 1',
            "glibc-static",
        ),
    ],
)
def test_a_missing_tool_is_named_before_any_download(compiler, cause, patch, write, tmp_path):
    file = patch(*CONDITION, "if (1)")
    write("bin/gcc", f"#!/bin/sh\n{compiler}\n").chmod(0o755)
    there = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "COWCHECK_CACHE": str(tmp_path / "cache")}
    assert cause in answer("review", file, exits=3, **there)["error"]
    assert not (tmp_path / "cache/apt").exists()
