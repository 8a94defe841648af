import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkernel.errors import BadRequest
from voxkernel.service.voices import clean_name


@pytest.mark.parametrize("name", ["007", "O'Neil, Ana", "李雷", "نیک\u200cنژد", "../etc", "<img onerror=x>"])
def test_a_name_stays_as_it_is(name):
    assert clean_name(name) == name


def test_unicode_forms_and_stray_spaces_make_one_name():
    assert clean_name(" Jose\u0301\r\n") == "Jos\u00e9"


@pytest.mark.parametrize(
    "name", ["", " ", "\u200b", "a\nb", "a\0", "\x1b[2J", "a\u202eb", "\udcff", "x" * 201, 7]
)
def test_what_is_no_name_is_refused(name):
    with pytest.raises(BadRequest):
        clean_name(name)


@given(st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=30))
def test_cleaning_twice_changes_nothing(name):
    assert clean_name(clean_name(name)) == clean_name(name)
