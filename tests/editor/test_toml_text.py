"""Edits of TOML change the text that they must, and no other. tomllib is the reference for what it then means."""

import copy
import tomllib

import pytest

from clarion.scene import builtin_scenes
from clarion.scene._editor.toml_text import add_table, remove_table, set_value

RATE = "emitters", 0, "rate"
INTERLEAVED = "[[emitters]]\nrate = 1\n\n[[forces]]\nk = 2\n\n# The second.\n[[emitters]]\nrate = 3\n"


@pytest.mark.parametrize(
    ("before", "key", "value", "after"),
    [
        ("a=1 # one\nb = 2\n", ("a",), 0.1, "a=0.1 # one\nb = 2\n"),
        ("a = 1      # in line\n", ("a",), 12000.0, "a = 12_000 # in line\n"),
        ("a = 3.0\n", ("a",), 4.0, "a = 4.0\n"),
        ("a = true\n", ("a",), False, "a = false\n"),
        ("a = 1", ("a",), float("inf"), "a = inf"),
        ("a = [1e0,  2.50, 3]\n", ("a",), (1.0, 2.5, 1e-7), "a = [1e0,  2.50, 1e-07]\n"),
        ("a = [\n  [1, 0],  # x\n  [0, 1],\n]\n", ("a",), ((2, 0), (0, 1)), "a = [\n  [2, 0],  # x\n  [0, 1],\n]\n"),
        ("a = ['#FF0000', [0, 1, 0]]\n", ("a",), ("#ff0000", "#0000ff"), "a = ['#FF0000', \"#0000ff\"]\n"),
        ('s = """\na = 1 # [\n"""\na = 1\n', ("a",), 2, 's = """\na = 1 # [\n"""\na = 2\n'),
        ("a = 1\r\n[t]\r\nb = 2\r\n", ("t", "c"), 3, "a = 1\r\n[t]\r\nb = 2\r\nc = 3\r\n"),
        ("a = 1\r\nb = 2 # x\r\nc = 3\n", ("b",), 4, "a = 1\r\nb = 4 # x\r\nc = 3\n"),
        ("[t]\n  a = 1\n\n# About u.\n[u]\n", ("t", "b"), 2, "[t]\n  a = 1\n  b = 2\n\n# About u.\n[u]\n"),
        ("# Title.\n\n# About t.\n[t]\n", ("a",), 1, "# Title.\na = 1\n\n# About t.\n[t]\n"),
        ("a = 1", ("t", "b"), "x", 'a = 1\n\n[t]\nb = "x"'),
        ("t = { a = 1 }  # c\n", ("t", "b"), 2, "t = { a = 1, b = 2 } # c\n"),
        ("t = {}\n", ("t", "b"), 2, "t = { b = 2 }\n"),
        ("t.a = 1\nz = 0\n", ("t", "b"), 2, "t.a = 1\nt.b = 2\nz = 0\n"),
        ("t = { u.a = 1 }\n", ("t", "u", "a"), 2, "t = { u.a = 2 }\n"),
        ("emitters = [{a=1}, {a=2}]\n", RATE, 5, "emitters = [{a=1, rate = 5}, {a=2}]\n"),
        ("s = [{ a = 1 }]\n", ("s", 0, "t", "b"), 5, "s = [{ a = 1, t = { b = 5 } }]\n"),
        ("[[s]]\na = 1\n\n[[s]]\n", ("s", 0, "t", "b"), 5, "[[s]]\na = 1\n\n[s.t]\nb = 5\n\n[[s]]\n"),
        ("[[emitters]]\nrate = { times = [0], values = [1] } # c\n", RATE, 5, "[[emitters]]\nrate = 5 # c\n"),
        ("[[emitters]]\nrate.times = [0] # c\nrate.values = [1]\n", RATE, 5, "[[emitters]]\nrate = 5\n# c\n"),
        ("[[emitters]]\na = 1\n[emitters.rate]\ntimes = [0]\n", RATE, 5, "[[emitters]]\na = 1\nrate = 5\n"),
        ("t = { u.a = 1, x = 1, u.b = 2 }\n", ("t", "u", "c"), 3, "t = { u.a = 1, x = 1, u.b = 2, u.c = 3 }\n"),
        ("t = { a.times = [0], x = 1, a.values = [1] }\n", ("t", "a"), 3, "t = { x = 1, a = 3 }\n"),
        ("a = { times = [0], values = [1] }  # c\n", ("a",), 3, "a = 3  # c\n"),
        (INTERLEAVED, ("emitters", 1, "rate"), 4, INTERLEAVED.replace("3", "4")),
    ],
)
def test_setting_a_value(before, key, value, after):
    assert set_value(before, key, value) == after


def test_adding_and_removing_tables():
    added = add_table(INTERLEAVED, ("forces", 1), {"type": "wind", "velocity": (1.0, 0.0, 0.5)})
    assert added == INTERLEAVED.replace("k = 2\n", 'k = 2\n\n[[forces]]\ntype = "wind"\nvelocity = [1, 0, 0.5]\n')
    assert remove_table(added, ("forces", 1)) == INTERLEAVED
    assert remove_table(INTERLEAVED, ("forces", 0)) == INTERLEAVED.replace("[[forces]]\nk = 2\n\n", "")

    inline = "forces = [\n    { a = 1 },  # first\n    { a = 2 },\n]\n"
    assert add_table(inline, ("forces", 2), {"a": 3}) == inline.replace("]", "    { a = 3 },\n]")
    assert remove_table(inline, ("forces", 1)) == inline.replace("    { a = 2 },\n", "")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[]", "[{ n = 1 }]"),
        ("[ {a = ','} ]", "[ {a = ','}, { n = 1 } ]"),
        ("[\n  # none\n]", "[\n  # none\n    { n = 1 },\n]"),
        ("[\n  {},  # one, ]\n  # {},\n]", "[\n  {},  # one, ]\n  { n = 1 },\n  # {},\n]"),
        ("[\n  {}  # one\n  # {},\n]", "[\n  {},  # one\n  { n = 1 }\n  # {},\n]"),
    ],
)
def test_adding_to_a_list_with_comments(before, after):
    text = f"f = {before}\n"
    key = "f", len(tomllib.loads(text)["f"])
    added = add_table(text, key, {"n": 1})
    assert added == f"f = {after}\n"
    assert remove_table(added, key).replace("{},  #", "{}  #") == text.replace("{},  #", "{}  #")


def tables(value, key=()):
    """Every table in parsed TOML, with its key."""
    if isinstance(value, dict):
        yield key, value
    if isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tables(item, (*key, part))


@pytest.mark.parametrize("name", ["ducks", "fireworks", "particle-life"])
def test_every_edit_of_a_scene_means_what_it_should(name):
    text = builtin_scenes()[name].read_text("utf-8")
    original = tomllib.loads(text)

    def edited(key):
        document = copy.deepcopy(original)
        return document, dict(tables(document))[key]

    for key, table in tables(original):
        for setting in "new", *[each for each in table if each != "systems"][-1:]:
            expected, part = edited(key)
            part[setting] = [0.5, 2]
            assert tomllib.loads(set_value(text, (*key, setting), (0.5, 2.0))) == expected
        if key[-2:-1] == ("systems",) or not key:
            expected, part = edited(key)
            part.setdefault("forces", []).append({"a": 1})
            added = add_table(text, (*key, "forces", len(part["forces"]) - 1), {"a": 1})
            assert tomllib.loads(added) == expected
            assert remove_table(added, (*key, "forces", len(part["forces"]) - 1)) == text
