"""The library's loans and holds, and the rules for changing them."""

import datetime as dt
from typing import Literal

from fastapi import HTTPException

from toolglot.records import Record
from toolglot.sandbox.library_data import BOOKS, COPIES, MEMBERS, TODAY, Book, Copy, Member

LOAN_PERIOD = dt.timedelta(21)
MAX_LOANS = 3
MAX_RENEWALS = 2

LoanStatus = Literal["active", "overdue", "returned"]


class Conflict(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(409, message)


class Loan(Record):
    loan_id: str
    member_id: str
    book_id: str
    title: str
    copy_id: str
    status: LoanStatus
    borrowed_on: dt.date
    due_on: dt.date
    returned_on: dt.date | None = None
    renewals: int = 0


class Hold(Record):
    hold_id: str
    member_id: str
    book_id: str
    title: str
    placed_on: dt.date


def _status(due_on: dt.date) -> LoanStatus:
    return "overdue" if due_on < TODAY else "active"


class Circulation:
    """All that can change. A method checks before it writes, so a refused request changes nothing."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.loans: dict[str, Loan] = {}
        self.holds: dict[str, Hold] = {}
        self.holds_placed = 0  # counted apart, so that a cancelled hold's id is never given again
        self._seed_loans()
        self._seed_holds()

    def open_loans(self) -> list[Loan]:
        return [loan for loan in self.loans.values() if not loan.returned_on]

    def free_copies(self, book: Book) -> list[Copy]:
        lent = {loan.copy_id for loan in self.open_loans()}
        return [copy for copy in COPIES[book.book_id] if copy.copy_id not in lent]

    def loans_of(self, member: Member) -> list[Loan]:
        return [loan for loan in self.open_loans() if loan.member_id == member.member_id]

    def holds_on(self, book_id: str) -> list[Hold]:
        return [hold for hold in self.holds.values() if hold.book_id == book_id]

    def borrow(self, member: Member, book: Book) -> Loan:
        if member.card_status == "suspended":
            raise Conflict(f"The card of {member.name} is suspended.")
        self._refuse_if_borrowed(member, book)
        if len(self.loans_of(member)) >= MAX_LOANS:
            raise Conflict(f"{member.name} has reached the limit of {MAX_LOANS} loans. Return a book first.")
        if not (free := self.free_copies(book)):
            raise Conflict(f"No copy of '{book.title}' is free. Place a hold instead.")
        if hold := self._hold_of(member, book):
            self.cancel(hold)
        copy = next((copy for copy in free if copy.branch_id == member.branch_id), free[0])
        return self._lend(member, book, copy, TODAY)

    def take_back(self, loan: Loan) -> Loan:
        self._refuse_if_returned(loan)
        return self._save(loan.updated(status="returned", returned_on=TODAY))

    def renew(self, loan: Loan) -> Loan:
        self._refuse_if_returned(loan)
        if loan.renewals >= MAX_RENEWALS:
            raise Conflict(f"Loan {loan.loan_id} has reached the limit of {MAX_RENEWALS} renewals.")
        if self.holds_on(loan.book_id):
            raise Conflict(f"Loan {loan.loan_id} cannot be renewed: someone has a hold on '{loan.title}'.")
        due_on = max(loan.due_on, TODAY) + LOAN_PERIOD
        return self._save(loan.updated(status="active", due_on=due_on, renewals=loan.renewals + 1))

    def hold(self, member: Member, book: Book, placed_on: dt.date = TODAY) -> Hold:
        if self._hold_of(member, book):
            raise Conflict(f"{member.name} already has a hold on '{book.title}'.")
        self._refuse_if_borrowed(member, book)
        self.holds_placed += 1
        hold = Hold(
            hold_id=f"H-{700 + self.holds_placed}",
            member_id=member.member_id,
            book_id=book.book_id,
            title=book.title,
            placed_on=placed_on,
        )
        self.holds[hold.hold_id] = hold
        return hold

    def cancel(self, hold: Hold) -> None:
        del self.holds[hold.hold_id]

    def _hold_of(self, member: Member, book: Book) -> Hold | None:
        return next((one for one in self.holds_on(book.book_id) if one.member_id == member.member_id), None)

    def _has_borrowed(self, member: Member, book: Book) -> bool:
        return any(loan.book_id == book.book_id for loan in self.loans_of(member))

    def _refuse_if_borrowed(self, member: Member, book: Book) -> None:
        if self._has_borrowed(member, book):
            raise Conflict(f"{member.name} already has '{book.title}' on loan.")

    def _refuse_if_returned(self, loan: Loan) -> None:
        if loan.returned_on:
            raise Conflict(f"Loan {loan.loan_id} was already returned on {loan.returned_on}.")

    def _save(self, loan: Loan) -> Loan:
        self.loans[loan.loan_id] = loan
        return loan

    def _lend(self, member: Member, book: Book, copy: Copy, day: dt.date, renewals: int = 0) -> Loan:
        due_on = day + LOAN_PERIOD * (1 + renewals)
        loan = Loan(
            loan_id=f"L-{5001 + len(self.loans)}",
            member_id=member.member_id,
            book_id=book.book_id,
            title=book.title,
            copy_id=copy.copy_id,
            status=_status(due_on),
            borrowed_on=day,
            due_on=due_on,
            renewals=renewals,
        )
        return self._save(loan)

    def _seed_loans(self) -> None:
        # The strides only scatter the loans, so that every status and every refusal occurs.
        for n, member in enumerate(MEMBERS):
            for k in range((n + 1) % 3):
                book, day = BOOKS[(3 * n + 17 * k) % len(BOOKS)], TODAY - dt.timedelta(330 - 9 * n - 4 * k)
                loan = self._lend(member, book, COPIES[book.book_id][0], day)
                self._save(loan.updated(status="returned", returned_on=day + dt.timedelta(8 + n % 12)))
        for n, member in enumerate(MEMBERS):
            for k in range((n + 2) % (MAX_LOANS + 1)):
                book, renewals = BOOKS[(7 * n + 11 * k) % len(BOOKS)], max(0, (n + k) % 5 - 2)
                day = TODAY - dt.timedelta(1 + (5 * n + 9 * k) % 28) - LOAN_PERIOD * renewals
                if free := self.free_copies(book):
                    self._lend(member, book, free[0], day, renewals)

    def _seed_holds(self) -> None:
        lent_out = [book for book in BOOKS if not self.free_copies(book)]
        for n, book in enumerate(lent_out[::2] + lent_out[::4]):
            member = MEMBERS[5 * n % len(MEMBERS)]
            if not self._has_borrowed(member, book):
                self.hold(member, book, TODAY - dt.timedelta(1))
