import pytest

from toolglot.probing.structures import drift, structure_of

OLD = {"town": "Kiel", "size": 1, "tags": [{"id": 1}], "rates": {"EUR": 1.5}, "counts": {"pear": 1}}


@pytest.mark.parametrize(
    "new",
    [
        OLD | {"size": 2.5, "town": None, "tags": []},
        OLD | {"rates": {"JPY": 2}, "counts": {"kiwi": 2}},
        OLD | {"extra": True},
        {name: value for name, value in OLD.items() if name != "size"},
    ],
)
def test_ordinary_variation_is_no_drift(new):
    assert drift(structure_of(OLD), structure_of(new), None) is None
    assert drift(structure_of(new), structure_of(OLD), None) is None


@pytest.mark.parametrize(
    ("new", "change"),
    [
        (OLD | {"size": "1"}, "/size was number and is string"),
        (OLD | {"tags": [{"key": 1}]}, "/tags/[]/id is gone"),
        ({"data": OLD}, "/counts is gone"),
        ([OLD], "the result was object and is array"),
    ],
)
def test_real_changes_are_named(new, change):
    assert drift(structure_of(OLD), structure_of(new), None) == change


def test_fields_that_the_spec_calls_optional_may_take_turns():
    schema = {"properties": {"town": {}, "rain": {}, "snow": {}}, "required": ["town"]}
    wet, white = structure_of({"town": "a", "rain": 1}), structure_of({"town": "a", "snow": 1})
    assert (drift(wet, white, schema), drift(wet, white, None)) == (None, "/rain is gone")
