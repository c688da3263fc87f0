"""The text that a window lays over its picture."""

from clarion.render._window.painter import _typeset


def test_an_accented_letter_is_drawn_as_its_letter_and_not_as_a_box():
    accented, plain, other = (_typeset(each, (0, 0, 0), 400, 1).tobytes() for each in ("fumée", "fumee", "fumae"))
    assert accented == plain != other
