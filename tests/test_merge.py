"""Merging lists of facts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minilletta.layers.git_memory.merge import Conflict, merge_files, merge_lines
from tests.support import note

FACTS = ["- likes tea", "- lives in Oslo", "- 写 TypeScript", "- has 2 cats", "- runs at dawn"]
subsets = st.sets(st.sampled_from(FACTS))


def without(gone):
    return [fact for fact in FACTS if fact not in gone]


@settings(derandomize=True, database=None, deadline=None)
@given(subsets, subsets)
def test_removals_on_both_sides_all_take_effect(mine, theirs):
    assert merge_lines(FACTS, without(mine), without(theirs)) == (without(mine | theirs), [])


@settings(derandomize=True, database=None, deadline=None)
@given(subsets, st.integers(0, len(FACTS)))
def test_an_addition_survives_any_removals(gone, position):
    theirs = [*FACTS[:position], "- new", *FACTS[position:]]
    assert merge_lines(FACTS, without(gone), theirs) == ([f for f in theirs if f not in gone], [])


@settings(derandomize=True, database=None, deadline=None)
@given(subsets, subsets)
def test_only_two_changes_to_one_line_clash(mine, theirs):
    def marked(changed, mark):
        return [fact + mark * (fact in changed) for fact in FACTS]

    merged, clashes = merge_lines(FACTS, marked(mine, "!"), marked(theirs, "?"))
    assert sorted(clashes) == sorted((f"{fact}!", f"{fact}?") for fact in mine & theirs)
    assert {f"{fact}!" for fact in mine} | {f"{fact}?" for fact in theirs - mine} <= set(merged)


def test_a_fact_added_on_both_sides_is_kept_once():
    assert merge_lines([], ["- a", "- b"], ["- c", "- a"]) == (["- a", "- b", "- c"], [])


def test_two_new_files_of_one_name_pool_their_lines():
    assert merge_files({}, {"a.md": note("- 1")}, {"a.md": note("- 2")}) == {
        "a.md": note("- 1\n- 2")
    }


def test_new_line_endings_are_no_change():
    resaved = "\ufeff- a\r\n- b\r\n- c"
    sides = ({"a.md": text} for text in ("- a\n- b\n", resaved, "- A\n- b\n"))
    assert merge_files(*sides) == {"a.md": "- A\n- b\n- c\n"}


def test_deleting_a_file_that_the_other_side_changed_is_a_conflict():
    with pytest.raises(Conflict, match="file deleted"):
        merge_files({"a.md": "- 1\n"}, {}, {"a.md": "- 2\n"})
