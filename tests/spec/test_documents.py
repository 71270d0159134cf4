import pytest

from paceline.spec import SpecError, read_document

TEXT = "name: café\nalgorithm: ppo\n"


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        f"\n---\n{TEXT}\n\n",
        '{\n\t"name": "caf\\u00e9",\n\t"algorithm": "ppo"\n}',
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(saved):
    assert read_document(saved) == {"name": "café", "algorithm": "ppo"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the spec is empty"),
        ("- a", "a spec is a mapping"),
        ("a: 1\nb: 2\na: 3", 'line 3.*duplicate key "a"'),
        ("a: [1,\nb: 2", "line 2"),
        ("a: !!python/object/apply:print [1]", "line 1.*could not determine a constructor"),
        ("a: 2027-13-01", "month"),
        (TEXT.encode("cp1252"), "Not valid YAML"),
        ("a: " + "[" * 5000, "nested more than 16 deep"),
        (BOMB, "more than 20,000 values"),
        ("a: &a [*a]", "more than 20,000 values"),
        (f"a: &a {'x' * 30_000}\nb: [{'*a, ' * 1000}]", "more than 20,000 values"),
        (f"seed: 0x{'f' * 5000}", "4300 digits"),
        ("name: !!binary AA==", "line 1: !!binary is not supported"),
        ("#" * 70_000, "larger than 64 KiB"),
    ],
    ids=range(14),
)
def test_what_cannot_be_read_says_why(text, message):
    with pytest.raises(SpecError, match=message):
        read_document(text)
