import pytest

from toolglot.errors import UsageError
from toolglot.recipes.apis import Source
from toolglot.sources.questions import read_questions

FIRST, SECOND = "Wo ist mein Paket, bitte?", "荷物はどこ"


@pytest.fixture
def read(tmp_path):
    def run(name, text, encoding="utf-8", **source):
        (tmp_path / name).write_bytes(text.encode(encoding))
        found = read_questions(str(tmp_path / name), [Source(location="a", **source)], "key")
        return {question.text: question.language for question in found}

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "q.jsonl",
            f'{{"language": "de", "query": "{FIRST}"}}\n\n{{"Lang": "JA", "Question": "{SECOND}"}}\n',
        ),
        (
            "q.json",
            f'[{{"locale": "de", "user_message": "{FIRST}"}}, {{"language": "ja", "text": "{SECOND}"}}]',
        ),
        ("q.csv", f'\ufefflanguage,query\r\nde,"{FIRST}"\r\n,\r\nja,{SECOND}\r\n'),
        ("Q.CSV", f"Support questions\n\nQuestion;Language\n{FIRST};de\n{SECOND};ja\n"),
        ("q.tsv", f"id\tlanguage\ttext\n1\tde\t{FIRST}\n2\tja\t{SECOND}"),
    ],
)
def test_every_usual_spelling_gives_the_same_questions(read, name, text):
    assert read(name, text) == {FIRST: "de", SECOND: "ja"}


@pytest.mark.parametrize(("name", "above"), [("q.txt", ""), ("q.csv", "Questions\n")])
def test_plain_lines(read, name, above):
    assert read(name, f"{above}{FIRST}\r\n\r\n {SECOND}\r\n{FIRST}") == {FIRST: None, SECOND: None}


def test_the_order_does_not_depend_on_how_the_file_is_spelled(read):
    lines = "".join(f"Question {number},en\n" for number in range(9))
    assert list(read("a.csv", f"query,language\n{lines}")) == list(read("b.csv", f"Text,Lang\n{lines}"))


def test_questions_are_masked_as_responses_are(read):
    line = '{"name": "Ingrid Vasquez", "query": "I am Ingrid Vasquez, ingrid@mail.test"}'
    [text] = read("q.jsonl", line, mask={"fields": ["name"], "patterns": [r"\S+@\S+"]})
    assert text.startswith("I am ") and "Vasquez" not in text and "mail.test" not in text


@pytest.mark.parametrize(
    ("name", "text", "encoding", "cause"),
    [
        ("q.jsonl", '{"query": "a"}\n{"query": ', "utf-8", "line 2, is no JSON"),
        ("q.csv", "id,remark\n1,hello", "utf-8", "must be called query"),
        ("q.txt", "Größe?", "utf-16", "save it as UTF-8"),
        ("q.txt", "\n", "utf-8", "holds no question"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, text, encoding, cause):
    with pytest.raises(UsageError, match=cause):
        read(name, text, encoding)
