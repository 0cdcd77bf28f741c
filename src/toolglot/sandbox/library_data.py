"""What never changes in the library. The books are real; the branches, members and reviews are made up."""

import datetime as dt
from typing import Literal

from toolglot.records import Record

TODAY = dt.date(2026, 1, 15)  # a recipe's default `today`, so that "overdue" agrees with a conversation

Genre = Literal["novel", "stories", "poetry", "drama", "nonfiction"]
CardStatus = Literal["active", "suspended"]


class Book(Record):
    book_id: str
    title: str
    author: str
    year: int
    language: str
    genre: Genre


class Branch(Record):
    branch_id: str
    name: str
    address: str
    hours: str
    open_sundays: bool


class Copy(Record):
    copy_id: str
    book_id: str
    branch_id: str


class Member(Record):
    member_id: str
    name: str
    card_status: CardStatus
    branch_id: str
    joined_on: dt.date


class Review(Record):
    reviewer: str
    rating: int
    text: str
    posted_on: dt.date


# The year is that in which the work, or its first part, first appeared.
_BOOKS: list[tuple[str, str, int, str, Genre]] = [
    ("Pride and Prejudice", "Jane Austen", 1813, "English", "novel"),
    ("Don Quixote", "Miguel de Cervantes", 1605, "Spanish", "novel"),
    ("Kokoro", "Natsume Sōseki", 1914, "Japanese", "novel"),
    ("Les Misérables", "Victor Hugo", 1862, "French", "novel"),
    ("Gitanjali", "Rabindranath Tagore", 1910, "Bengali", "poetry"),
    ("Crime and Punishment", "Fyodor Dostoevsky", 1866, "Russian", "novel"),
    ("The Broken Wings", "Kahlil Gibran", 1912, "Arabic", "novel"),
    ("A Doll's House", "Henrik Ibsen", 1879, "Norwegian", "drama"),
    ("Dream of the Red Chamber", "Cao Xueqin", 1791, "Chinese", "novel"),
    ("The Metamorphosis", "Franz Kafka", 1915, "German", "stories"),
    ("Dom Casmurro", "Machado de Assis", 1899, "Portuguese", "novel"),
    ("Frankenstein", "Mary Shelley", 1818, "English", "novel"),
    ("The Prince", "Niccolò Machiavelli", 1532, "Italian", "nonfiction"),
    ("Azul", "Rubén Darío", 1888, "Spanish", "poetry"),
    ("Madame Bovary", "Gustave Flaubert", 1856, "French", "novel"),
    ("The Cherry Orchard", "Anton Chekhov", 1904, "Russian", "drama"),
    ("Rashōmon", "Akutagawa Ryūnosuke", 1915, "Japanese", "stories"),
    ("Noli Me Tángere", "José Rizal", 1887, "Spanish", "novel"),
    ("Faust, Part One", "Johann Wolfgang von Goethe", 1808, "German", "drama"),
    ("Call to Arms", "Lu Xun", 1923, "Chinese", "stories"),
    ("The Souls of Black Folk", "W. E. B. Du Bois", 1903, "English", "nonfiction"),
    ("Pan Tadeusz", "Adam Mickiewicz", 1834, "Polish", "poetry"),
    ("Anna Karenina", "Leo Tolstoy", 1875, "Russian", "novel"),
    ("The Flowers of Evil", "Charles Baudelaire", 1857, "French", "poetry"),
    ("Chaka", "Thomas Mofolo", 1925, "Sesotho", "novel"),
    ("The Adventures of Pinocchio", "Carlo Collodi", 1881, "Italian", "novel"),
    ("The Narrow Road to the Deep North", "Matsuo Bashō", 1702, "Japanese", "nonfiction"),
    ("Emma", "Jane Austen", 1815, "English", "novel"),
    ("Kobzar", "Taras Shevchenko", 1840, "Ukrainian", "poetry"),
    ("Twenty Thousand Leagues Under the Seas", "Jules Verne", 1869, "French", "novel"),
    ("Jungle Tales", "Horacio Quiroga", 1918, "Spanish", "stories"),
    ("Gösta Berling's Saga", "Selma Lagerlöf", 1891, "Swedish", "novel"),
    ("The Lusiads", "Luís de Camões", 1572, "Portuguese", "poetry"),
    ("Nirmala", "Premchand", 1925, "Hindi", "novel"),
    ("War and Peace", "Leo Tolstoy", 1865, "Russian", "novel"),
    ("Azaleas", "Kim Sowol", 1925, "Korean", "poetry"),
    ("R.U.R.", "Karel Čapek", 1920, "Czech", "drama"),
    ("The Liberation of Women", "Qasim Amin", 1899, "Arabic", "nonfiction"),
    ("Around the World in Eighty Days", "Jules Verne", 1872, "French", "novel"),
    ("The Adventures of Sherlock Holmes", "Arthur Conan Doyle", 1892, "English", "stories"),
]
_BRANCHES = [
    ("Central Library", "1 Inkwell Square", "09:00-20:00", True),
    ("Harbour Branch", "48 Bookbinder Quay", "10:00-18:00", False),
    ("Hillside Branch", "7 Margin Lane", "10:00-17:00", False),
    ("Garden Branch", "215 Flyleaf Road", "11:00-19:00", True),
]
# Surnames are words about books, so that nobody takes a member for a real person.
# Two first names and one surname recur, so that a search by name may find several members.
# fmt: off
_MEMBERS = [
    "Amara Inkwell", "Mateo Marcapáginas", "Yuki Shiori", "Fatima Fihris", "Lars Bokmerke", "Priya Pustak",
    "Chloé Marquepage", "Kwame Flyleaf", "Mei Shuqian", "Olga Zakladka", "Jonas Lesezeichen", "Zawadi Kitabu",
    "Giulia Segnalibro", "Minjun Chaekgalpi", "Elif Ayraç", "Tiago Rodapé", "Noa Simaniya", "Linh Trangsách",
    "Aroha Pukapuka", "Omar Fihris", "Sanna Kirjanmerkki", "Mateo Prólogo", "Dewi Halaman", "Amara Endpaper",
]
# fmt: on
_OPINIONS = [
    (5, "I could not put it down."),
    (3, "Slow at first, but worth finishing."),
    (4, "Our reading group talked about it for hours."),
    (2, "Not for me, though I see why it is loved."),
    (5, "Even better on a second reading."),
    (4, "The notes in this edition help a lot."),
    (1, "I gave up halfway."),
]

BOOKS = [
    Book(book_id=f"B-{1001 + n}", title=title, author=author, year=year, language=language, genre=genre)
    for n, (title, author, year, language, genre) in enumerate(_BOOKS)
]
BRANCHES = [
    Branch(branch_id=f"BR-{11 + n}", name=name, address=address, hours=hours, open_sundays=sundays)
    for n, (name, address, hours, sundays) in enumerate(_BRANCHES)
]
MEMBERS = [
    Member(
        member_id=f"M-{201 + n}",
        name=name,
        card_status="suspended" if n % 9 == 4 else "active",
        branch_id=BRANCHES[n % len(BRANCHES)].branch_id,
        joined_on=TODAY - dt.timedelta(400 + n * 617 % 3000),
    )
    for n, name in enumerate(_MEMBERS)
]
COPIES = {
    book.book_id: [
        Copy(
            copy_id=f"C-{1001 + n}-{k + 1}",
            book_id=book.book_id,
            branch_id=BRANCHES[(n + k) % len(BRANCHES)].branch_id,
        )
        for k in range(1 + n % 3)
    ]
    for n, book in enumerate(BOOKS)
}


def _review(n: int, k: int) -> Review:
    rating, text = _OPINIONS[(n + 2 * k) % len(_OPINIONS)]
    reviewer = MEMBERS[(n + 5 * k) % len(MEMBERS)].name
    return Review(reviewer=reviewer, rating=rating, text=text, posted_on=TODAY - dt.timedelta(3 + n + 47 * k))


# Newest first. Some books have none.
REVIEWS = {book.book_id: [_review(n, k) for k in range((n + 3) % 8)] for n, book in enumerate(BOOKS)}
