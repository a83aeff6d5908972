import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes import patches

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.booleans() | st.integers(0, 2) | st.lists(st.none() | st.booleans() | st.integers(0, 1)),
    lambda inner: st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("target", "patch", "result"),
    [
        ({"a": 1, "b": 2}, {"a": 3, "c": 4}, {"a": 3, "b": 2, "c": 4}),
        ({"a": 1, "b": 2}, {"a": None, "z": None}, {"b": 2}),
        ({"a": {"x": 1, "y": 2}}, {"a": {"x": None}}, {"a": {"y": 2}}),
        ({"a": [1, 2]}, {"a": [3]}, {"a": [3]}),
        ({"a": [1]}, {"a": {"x": {"y": None}}}, {"a": {"x": {}}}),
        ({"a": None}, {"b": 1}, {"a": None, "b": 1}),
        ({"a": 1}, [1], [1]),
    ],
)
def test_a_patch_merges_as_rfc_7396_says(target, patch, result):
    assert patches.apply(target, patch) == result


@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES))
def test_the_patch_between_two_documents_leads_from_one_to_the_other(before, after):
    patch = patches.between(before, after)

    assert patches.same(patches.apply(before, patch), after)
    assert bool(patch) != patches.same(before, after)
