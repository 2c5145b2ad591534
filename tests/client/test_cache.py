from typing import NamedTuple

from qroute.cache import Cache


class TextKey(NamedTuple):
    name: str

    def size(self, value):
        return 10_000 * len(value)


class OtherKey(NamedTuple):
    name: str

    def size(self, value):
        return 0


def test_a_cache_drops_what_was_used_longest_ago():
    cache = Cache(35_000)
    for name in "abc":
        cache.put(TextKey(name), name)
    cache.get(TextKey("a"))
    cache.put(TextKey("d"), "d")
    cache.put(TextKey("huge"), "huge")
    assert [cache.get(TextKey(name)) for name in [*"abcd", "huge"]] == ["a", None, "c", "d", None]


def test_keys_of_two_types_never_meet():
    cache = Cache(35_000)
    cache.put(TextKey("a"), "a")
    assert cache.get(OtherKey("a")) is None
    assert (cache.take(TextKey("a")), cache.take(TextKey("a")), cache.used) == ("a", None, 0)


def test_a_value_never_outlasts_those_that_it_holds():
    cache = Cache(25_000)
    cache.put(TextKey("part"), "a")
    cache.put(OtherKey("whole"), "whole", holds=[TextKey("part")])
    cache.put(TextKey("b"), "b")
    assert cache.get(OtherKey("whole")) == "whole"
    cache.put(TextKey("c"), "c")
    assert (cache.get(TextKey("b")), cache.get(TextKey("part"))) == (None, "a")
    cache.put(TextKey("de"), "de")
    assert cache.get(OtherKey("whole")) is None
    cache.put(OtherKey("whole"), "whole", holds=[TextKey("part")])
    assert cache.get(OtherKey("whole")) is None
