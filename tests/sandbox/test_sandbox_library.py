import json
import re

import httpx
import pytest
from jsonschema import validate

from toolglot.recipes.recipe import Recipe
from toolglot.sandbox.library_data import TODAY


@pytest.fixture
def library(sandbox_client):
    with httpx.Client(base_url=sandbox_client.base_url.join("/library"), trust_env=False) as client:
        assert client.post("/_admin/reset").status_code == 204
        yield client


def walk(library, path, **filters):
    items, page = [], 1
    while page:
        result = library.get(path, params=filters | {"page": page}).json()
        items += result["items"]
        page = result["next_page"]
    assert len(items) == result["total"]
    return items


def state(library):
    return library.get("/_admin/state").json()


def refused(library, path, body=None):
    before = state(library)
    response = library.post(path, json=body)
    assert (response.status_code, state(library)) == (409, before)
    return response.json()["detail"]


def member_with(library, open_loans, card_status="active"):
    ids = [one["member_id"] for one in walk(library, "/members", card_status=card_status)]
    return next(one for one in ids if library.get(f"/members/{one}").json()["open_loans"] == open_loans)


@pytest.fixture
def wish(library):
    """A member without loans, and a book whose only copy is free."""
    books = [
        library.get(f"/books/{one['book_id']}").json() for one in walk(library, "/books", available=True)
    ]
    book = next(book for book in books if book["copies"] == 1)
    return {"member_id": member_with(library, 0), "book_id": book["book_id"]}


def test_the_date_is_the_default_of_a_recipe():
    assert Recipe.model_fields["today"].default == TODAY


def test_the_document_shows_no_id_and_no_admin_operation(documents):
    text = json.dumps(documents["library"])
    assert "_admin" not in text and not re.search(r"\b[A-Z]{1,2}-\d+", text)


def test_examples_fit_their_schemas_and_find_something(library, documents):
    for path in ("/books", "/branches", "/members"):
        operation = documents["library"]["paths"][path]["get"]
        schemas = {one["name"]: one["schema"] for one in operation["parameters"]}
        for example in operation["x-toolglot-examples"]:
            validate(example["arguments"], {"properties": schemas, "additionalProperties": False})
            assert library.get(path, params=example["arguments"]).json()["items"], example


def test_pages_hold_everything_once(library):
    books = walk(library, "/books")
    assert len({book["book_id"] for book in books}) == 40
    assert walk(library, "/books", per_page=7) == books
    assert len(walk(library, "/members")) == 24
    assert library.get("/books?page=5").json()["next_page"] is None
    assert library.get("/books?page=6").json() == {"total": 40, "page": 6, "next_page": None, "items": []}
    assert all(len(library.get("/books", params={"page": page}).text) < 2000 for page in range(1, 6))


@pytest.mark.parametrize(
    ("filters", "titles"),
    [
        ({"query": "MISERABLES hugo"}, ["Les Misérables"]),
        ({"author": "austen"}, ["Emma", "Pride and Prejudice"]),
        ({"author": "Tolstoy", "sort": "oldest"}, ["War and Peace", "Anna Karenina"]),
        ({"language": "german", "sort": "newest"}, ["The Metamorphosis", "Faust, Part One"]),
        ({"language": "Russian", "genre": "drama"}, ["The Cherry Orchard"]),
        ({"language": "Korean", "genre": "drama"}, []),
    ],
)
def test_books_are_filtered_and_sorted(library, filters, titles):
    assert [book["title"] for book in walk(library, "/books", **filters)] == titles


def test_other_lists_are_filtered(library):
    assert [one["name"] for one in walk(library, "/members", name="fihris")] == [
        "Fatima Fihris",
        "Omar Fihris",
    ]
    branches = library.get("/branches?open_sundays=false").json()["items"]
    assert [branch["name"] for branch in branches] == ["Harbour Branch", "Hillside Branch"]
    reviews = walk(library, "/books/B-1001/reviews", min_rating=3, sort="rating")
    assert [review["rating"] for review in reviews] == [5, 5, 4]


def test_a_book_agrees_with_its_copies_and_reviews(library):
    books = walk(library, "/books", sort="rating")
    ratings = [book["rating"] or 0 for book in books]
    assert ratings == sorted(ratings, reverse=True)
    for listed in books:
        path = f"/books/{listed['book_id']}"
        book, free = library.get(path).json(), library.get(f"{path}/copies?available=true").json()["items"]
        assert (book["free_copies"], book["available"]) == (len(free), bool(free))
        assert book["reviews"] == len(walk(library, f"{path}/reviews"))


def test_the_members_lists_show_the_whole_state(library):
    paths = [f"/members/{member['member_id']}" for member in walk(library, "/members")]
    loans = {
        status: [loan for path in paths for loan in walk(library, f"{path}/loans", status=status)]
        for status in ("active", "overdue", "returned")
    }
    holds = [hold for path in paths for hold in library.get(f"{path}/holds").json()["items"]]
    assert holds and all(loans.values())
    assert {loan["loan_id"]: loan for group in loans.values() for loan in group} == state(library)["loans"]
    assert {hold["hold_id"]: hold for hold in holds} == state(library)["holds"]
    assert all(loan["due_on"] < str(TODAY) for loan in loans["overdue"])
    lent = [loan["copy_id"] for loan in loans["active"] + loans["overdue"]]
    assert len(lent) == len(set(lent))


def test_an_unknown_id_is_not_found(library, documents, wish):
    for path, item in documents["library"]["paths"].items():
        if kind := re.search(r"{(\w+)_id}", path):
            response = library.request(next(iter(item)), path.replace(kind[0], "1"))
            assert (response.status_code, response.json()) == (
                404,
                {"detail": f"No {kind[1]} has the id '1'."},
            )
    for path in ("/loans", "/holds"):
        assert all(library.post(path, json=wish | {key: "1"}).status_code == 404 for key in wish)


@pytest.mark.parametrize(
    ("method", "path", "body", "hint"),
    [
        ("GET", "/books?genre=jazz", "", "genre (Kind of book: novel, stories, poetry, drama, nonfiction)"),
        ("GET", "/members?page=0", "", "page (Page number, from 1)"),
        ("POST", "/loans", '{"member_id": "M-201"}', "book_id (Id of the book)"),
        ("POST", "/holds", "{", "member_id (Id of the member); book_id (Id of the book)"),
        ("POST", "/holds", "", "member_id (Id of the member); book_id (Id of the book)"),
    ],
)
def test_a_bad_value_is_explained(library, method, path, body, hint):
    response = library.request(method, path, content=body, headers={"content-type": "application/json"})
    assert (response.status_code, response.json()["detail"]) == (422, f"Missing or invalid parameter: {hint}")


def test_a_book_is_borrowed_renewed_and_returned(library, wish):
    book = f"/books/{wish['book_id']}"
    response = library.post("/loans", json=wish)
    assert (response.status_code, response.json()["due_on"]) == (201, "2026-02-05")
    assert not library.get(book).json()["available"]
    loan = f"/loans/{response.json()['loan_id']}"
    assert [library.post(f"{loan}/renew").json()["due_on"] for _ in range(2)] == ["2026-02-26", "2026-03-19"]
    assert "2 renewals" in refused(library, f"{loan}/renew")
    assert library.post(f"{loan}/return").json()["returned_on"] == "2026-01-15"
    assert library.get(book).json()["available"]
    assert "already returned" in refused(library, f"{loan}/return")
    assert "already returned" in refused(library, f"{loan}/renew")


def test_an_overdue_loan_is_renewed_from_today(library):
    overdue = [key for key, loan in state(library)["loans"].items() if loan["status"] == "overdue"]
    renewed = [one.json() for key in overdue if (one := library.post(f"/loans/{key}/renew")).is_success]
    assert {(loan["status"], loan["due_on"]) for loan in renewed} == {("active", "2026-02-05")}


def test_borrowing_follows_the_rules(library, wish):
    suspended = walk(library, "/members", card_status="suspended")[0]["member_id"]
    assert "suspended" in refused(library, "/loans", wish | {"member_id": suspended})
    assert "3 loans" in refused(library, "/loans", wish | {"member_id": member_with(library, 3)})
    library.post("/loans", json=wish)
    assert "on loan" in refused(library, "/loans", wish)
    assert "on loan" in refused(library, "/holds", wish)
    assert "No copy" in refused(library, "/loans", wish | {"member_id": member_with(library, 0)})


def test_a_hold_stops_renewal_until_it_is_cancelled(library, wish):
    renew = f"/loans/{library.post('/loans', json=wish).json()['loan_id']}/renew"
    other = wish | {"member_id": member_with(library, 0)}
    placed = library.post("/holds", json=other)
    assert placed.status_code == 201
    assert "already has a hold" in refused(library, "/holds", other)
    assert "has a hold" in refused(library, renew)
    hold = f"/holds/{placed.json()['hold_id']}"
    assert [library.delete(hold).status_code for _ in range(2)] == [204, 404]
    assert library.post(renew).status_code == 200
    assert library.post("/holds", json=other).json()["hold_id"] > placed.json()["hold_id"]


def test_borrowing_ends_the_members_hold(library, wish):
    hold = library.post("/holds", json=wish).json()
    library.post("/loans", json=wish)
    assert hold["hold_id"] not in state(library)["holds"]


def test_the_same_writes_after_a_reset_give_the_same_results(library, wish):
    def play():
        return [library.post(path, json=wish).json() for path in ("/holds", "/loans")], state(library)

    initial, first = state(library), play()
    assert state(library) != initial
    library.post("/_admin/reset")
    assert state(library) == initial
    assert play() == first
