"""A lending library: a REST API with ids, pages and writes.

No handler awaits, so requests never interleave and the state needs no lock.
"""

import datetime as dt
from collections.abc import Iterable
from statistics import mean
from typing import Annotated, Generic, Literal, TypeVar

from fastapi import HTTPException, Path, Query
from pydantic import Field

from toolglot.records import Record
from toolglot.sandbox.api import Api, Text
from toolglot.sandbox.library_data import (
    BOOKS,
    BRANCHES,
    COPIES,
    MEMBERS,
    REVIEWS,
    Book,
    Branch,
    CardStatus,
    Genre,
    Member,
    Review,
)
from toolglot.sandbox.library_state import MAX_LOANS, Circulation, Hold, Loan, LoanStatus
from toolglot.sandbox.names import fold

api = Api(
    "library",
    title="Public Library",
    description="The catalogue, members, loans and holds of a public lending library.",
    category="culture",
)
_state = Circulation()

Item = TypeVar("Item", bound=Record)

BookId = Annotated[Text, Path(description="Id of the book")]
MemberId = Annotated[Text, Path(description="Id of the member")]
LoanId = Annotated[Text, Path(description="Id of the loan")]
HoldId = Annotated[Text, Path(description="Id of the hold")]
PageNumber = Annotated[int, Query(ge=1, description="Page number, from 1")]
PerPage = Annotated[int, Query(ge=1, le=50, description="Results on a page, 1 to 50")]
_PER_PAGE = 8  # so that a page fits a recipe's default `max_result_chars`


class Items(Record, Generic[Item]):
    items: list[Item]


class Page(Record, Generic[Item]):
    total: int
    page: int
    next_page: int | None
    items: list[Item]


def _page(items: list[Item], page: int, per_page: int) -> Page[Item]:
    end = page * per_page
    next_page = page + 1 if end < len(items) else None
    return Page(total=len(items), page=page, next_page=next_page, items=items[end - per_page : end])


def _find(kind: str, wanted: str, items: Iterable[Item]) -> Item:
    for item in items:
        if getattr(item, f"{kind}_id") == wanted:
            return item
    raise HTTPException(404, f"No {kind} has the id '{wanted}'.")


def _matches(words: str | None, text: str) -> bool:
    return all(fold(word) in fold(text) for word in (words or "").split())


class ListedBook(Book):
    rating: float | None
    available: bool


def _listed(book: Book) -> ListedBook:
    ratings = [review.rating for review in REVIEWS[book.book_id]]
    rating = round(mean(ratings), 1) if ratings else None
    return ListedBook(**dict(book), rating=rating, available=bool(_state.free_copies(book)))


@api.operation("/books", "List or search the books in the catalogue.")
async def search_books(
    query: Annotated[Text | None, Query(description="Words of the English title or the author")] = None,
    author: Annotated[Text | None, Query(description="Author's name or part of it, in Latin letters")] = None,
    genre: Annotated[Genre | None, Query(description="Kind of book")] = None,
    language: Annotated[Text | None, Query(description="Original language, named in English")] = None,
    available: Annotated[bool | None, Query(description="Whether a copy is free to borrow")] = None,
    sort: Annotated[
        Literal["title", "oldest", "newest", "rating"], Query(description="Order of the books")
    ] = "title",
    page: PageNumber = 1,
    per_page: PerPage = _PER_PAGE,
) -> Page[ListedBook]:
    books = [
        book
        for book in map(_listed, BOOKS)
        if _matches(query, f"{book.title}|{book.author}")
        and _matches(author, book.author)
        and (not language or fold(language) == fold(book.language))
        and genre in (None, book.genre)
        and available in (None, book.available)
    ]

    def rank(book: ListedBook) -> tuple[float, str]:
        ranks = {"title": 0, "oldest": book.year, "newest": -book.year, "rating": -(book.rating or 0)}
        return ranks[sort], fold(book.title)

    return _page(sorted(books, key=rank), page, per_page)


class BookDetails(ListedBook):
    copies: int
    free_copies: int
    holds: int
    reviews: int


@api.operation("/books/{book_id}", "Get a book, with its numbers of copies, holds and reviews.")
async def get_book(book_id: BookId) -> BookDetails:
    book = _find("book", book_id, BOOKS)
    return BookDetails(
        **dict(_listed(book)),
        copies=len(COPIES[book_id]),
        free_copies=len(_state.free_copies(book)),
        holds=len(_state.holds_on(book_id)),
        reviews=len(REVIEWS[book_id]),
    )


@api.operation("/books/{book_id}/reviews", "List the members' reviews of a book.")
async def list_book_reviews(
    book_id: BookId,
    min_rating: Annotated[int, Query(ge=1, le=5, description="Lowest rating to include, 1 to 5")] = 1,
    sort: Annotated[Literal["newest", "rating"], Query(description="Order of the reviews")] = "newest",
    page: PageNumber = 1,
    per_page: PerPage = _PER_PAGE,
) -> Page[Review]:
    _find("book", book_id, BOOKS)
    reviews = [review for review in REVIEWS[book_id] if review.rating >= min_rating]
    if sort == "rating":
        reviews.sort(key=lambda review: -review.rating)
    return _page(reviews, page, per_page)


class ListedCopy(Record):
    copy_id: str
    branch_id: str
    branch: str
    available: bool
    due_on: dt.date | None


@api.operation("/books/{book_id}/copies", "List a book's copies, with their branches and due dates.")
async def list_book_copies(
    book_id: BookId,
    available: Annotated[bool | None, Query(description="Whether the copy is free to borrow")] = None,
) -> Items[ListedCopy]:
    _find("book", book_id, BOOKS)
    due = {loan.copy_id: loan.due_on for loan in _state.open_loans()}
    copies = [
        ListedCopy(
            copy_id=copy.copy_id,
            branch_id=copy.branch_id,
            branch=_find("branch", copy.branch_id, BRANCHES).name,
            available=copy.copy_id not in due,
            due_on=due.get(copy.copy_id),
        )
        for copy in COPIES[book_id]
    ]
    return Items(items=[copy for copy in copies if available in (None, copy.available)])


@api.operation("/branches", "List the library's branches, with their addresses and opening hours.")
async def list_branches(
    open_sundays: Annotated[bool | None, Query(description="Whether the branch opens on Sundays")] = None,
) -> Items[Branch]:
    return Items(items=[branch for branch in BRANCHES if open_sundays in (None, branch.open_sundays)])


@api.operation("/members", "List the library's members, or find them by name.")
async def list_members(
    name: Annotated[Text | None, Query(description="Member's name or part of it, in Latin letters")] = None,
    card_status: Annotated[CardStatus | None, Query(description="Status of the library card")] = None,
    page: PageNumber = 1,
    per_page: PerPage = _PER_PAGE,
) -> Page[Member]:
    members = [one for one in MEMBERS if _matches(name, one.name) and card_status in (None, one.card_status)]
    return _page(members, page, per_page)


class MemberDetails(Member):
    branch: str
    open_loans: int
    overdue_loans: int
    loan_limit: int


@api.operation("/members/{member_id}", "Get a member, with their home branch and number of loans.")
async def get_member(member_id: MemberId) -> MemberDetails:
    member = _find("member", member_id, MEMBERS)
    loans = _state.loans_of(member)
    return MemberDetails(
        **dict(member),
        branch=_find("branch", member.branch_id, BRANCHES).name,
        open_loans=len(loans),
        overdue_loans=sum(loan.status == "overdue" for loan in loans),
        loan_limit=MAX_LOANS,
    )


@api.operation("/members/{member_id}/loans", "List a member's present and past loans, newest first.")
async def list_member_loans(
    member_id: MemberId,
    status: Annotated[LoanStatus | None, Query(description="Status; an overdue loan is not active")] = None,
    page: PageNumber = 1,
    per_page: PerPage = _PER_PAGE,
) -> Page[Loan]:
    _find("member", member_id, MEMBERS)
    loans = [
        one for one in _state.loans.values() if one.member_id == member_id and status in (None, one.status)
    ]
    return _page(
        sorted(loans, key=lambda loan: (loan.borrowed_on, loan.loan_id), reverse=True), page, per_page
    )


@api.operation("/members/{member_id}/holds", "List the books that a member is waiting for.")
async def list_member_holds(member_id: MemberId) -> Items[Hold]:
    _find("member", member_id, MEMBERS)
    return Items(items=[hold for hold in _state.holds.values() if hold.member_id == member_id])


class BookRequest(Record):
    member_id: Annotated[Text, Field(description="Id of the member")]
    book_id: Annotated[Text, Field(description="Id of the book")]


@api.operation("/loans", "Borrow a book for a member, for 21 days.", method="POST", status=201)
async def borrow_book(body: BookRequest) -> Loan:
    return _state.borrow(_find("member", body.member_id, MEMBERS), _find("book", body.book_id, BOOKS))


@api.operation("/loans/{loan_id}/return", "Return a borrowed book.", method="POST")
async def return_loan(loan_id: LoanId) -> Loan:
    return _state.take_back(_find("loan", loan_id, _state.loans.values()))


@api.operation("/loans/{loan_id}/renew", "Renew a loan for 21 more days, twice at most.", method="POST")
async def renew_loan(loan_id: LoanId) -> Loan:
    return _state.renew(_find("loan", loan_id, _state.loans.values()))


@api.operation("/holds", "Place a hold on a book for a member.", method="POST", status=201)
async def place_hold(body: BookRequest) -> Hold:
    return _state.hold(_find("member", body.member_id, MEMBERS), _find("book", body.book_id, BOOKS))


@api.operation("/holds/{hold_id}", "Cancel a hold.", method="DELETE", status=204)
async def cancel_hold(hold_id: HoldId) -> None:
    _state.cancel(_find("hold", hold_id, _state.holds.values()))


class State(Record):
    loans: dict[str, Loan]
    holds: dict[str, Hold]
    holds_placed: int


# These two are left out of the document, so that they never become tools.
@api.get("/_admin/state", include_in_schema=False)
async def read_state() -> State:
    return State(loans=_state.loans, holds=_state.holds, holds_placed=_state.holds_placed)


@api.post("/_admin/reset", include_in_schema=False, status_code=204)
async def reset_state() -> None:
    _state.reset()
