"""Labels that are checked all at once fare as they do one by one."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from qroute.formats.parsing import nodes

PIECES = ["a", "A", "b", "ß", "ss", "é", "e\u0301", "\ufb01", "fi", "'", "\u2019", "\u200b", "NA"]
PIECES += [" ", " ", "\n", "\u00a0", ".", ",", ";", ":", "-", "0", "1", "E+01", "null"]
LABELS = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


def outcome(labels):
    try:
        return nodes.as_meant(labels, lambda at, cause: ValueError(at, cause))
    except ValueError as error:
        return error.args


@settings(max_examples=1000)
@given(LABELS, LABELS, st.sampled_from(PIECES), st.sampled_from(PIECES))
def test_the_short_cut_changes_no_outcome(stem, other, first, second):
    for labels in (
        [stem + first, stem + second],
        [first + stem, stem],
        [stem + first, stem, other],
    ):
        with mock.patch.object(nodes, "_are_plainly_distinct", return_value=False):
            expected = outcome(labels)
        assert outcome(labels) == expected
