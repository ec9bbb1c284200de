"""The slicing parser against the standard library's, with slices of a few bytes."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixmeter.api import json_body, limits
from mixmeter.api.problems import MalformedBody, TooLarge
from mixmeter.errors import MixmeterError

texts = st.text(alphabet='ab"\\,[]{}: é', max_size=6)
numbers = st.floats(-1e9, 1e9) | st.integers(-99, 99)
anything = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
members = st.lists(numbers) | st.lists(st.lists(numbers, max_size=2)) | st.lists(anything) | anything
documents = st.dictionaries(st.just("values") | texts, members, max_size=3)


def parse(text):
    with patch.object(json_body, "SLICE_BYTES", 4):
        parsed = json_body.parse_object(text.encode(), arrays=["values"])
    return {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in parsed.items()}


@settings(max_examples=200, deadline=None, derandomize=True)
@given(documents, st.sampled_from([None, 1]))
def test_slices_add_up_to_the_document(document, indent):
    assert parse(json.dumps(document, indent=indent, ensure_ascii=False)) == document


@pytest.mark.parametrize("replacement", ["", ",", "[", "]", "{", "}", '"', "\\", " ", ":"])
def test_a_damaged_document_is_refused_or_read_as_the_standard_library_reads_it(replacement):
    whole = '{"values": [10, 2.5, 30, 4], "b": [["x,]", true], {"c": [1, 2]}, null, "\\""], "d": 1}'
    for at in range(len(whole)):
        text = whole[:at] + replacement + whole[at + 1 :]
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(MixmeterError):
                parse(text)
        else:
            assert parse(text) == expected


def test_long_lists_of_numbers_become_one_array_and_others_keep_their_types():
    body = {"values": [[0.5, 1]] * 20_000, "times": [1] * 40_000 + [True]}
    parsed = json_body.parse_object(json.dumps(body).encode(), arrays=["values", "times"])
    assert parsed["values"].shape == (20_000, 2)
    assert parsed["times"][-1] is True


@pytest.mark.parametrize(
    ("item", "count", "error"),
    [
        (b"[[],[],[]]", limits.ROWS, TooLarge),
        (b"[" + b"1," * limits.JSON_VALUES_AT_ONCE + b"1,1]", 1, TooLarge),
        (b"[" * 40 + b"]" * 40, 1000, MalformedBody),
    ],
    ids=["many containers", "one huge item", "deep"],
)
def test_text_that_would_swell_is_refused(item, count, error):
    with pytest.raises(error):
        json_body.parse_object(b'{"values": [%b]}' % b",".join([item] * count))
