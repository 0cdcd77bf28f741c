import datetime
import json
import re
import uuid

import pytest
from apis.loopback import outcome_of

from toolglot.apis.fakes import fake_number, fake_text

MASK = {"fields": ["Full_Name", "address", "customer-no"], "patterns": [r"[\w.]+@[\w.]+\w"]}
CUSTOMER = {
    "fullName": "Ingrid Vasquez",
    "customer_no": 48151623,
    "address": {"street": "Lindenweg 12", "geo": [54.3233, 10.1228]},
    "note": "Ingrid Vasquez wrote from ingrid.v@mail.test",
    "link": "/customers/48151623?name=Ingrid+Vasquez",
    "raw": json.dumps({"full_name": "Björn Ødegård"}),
    "by_mail": {"ingrid.v@mail.test": 3},
    "plan": "gold",
}
REAL = re.compile("(?i)ingrid|vasquez|48151623|lindenweg|54.3233|mail.test|rn Ødeg|u00d8")


def test_a_customer_record_keeps_its_shape_and_loses_its_values():
    result = outcome_of(CUSTOMER, mask=MASK).result
    assert not REAL.search(json.dumps(result, ensure_ascii=False))
    assert result == outcome_of(CUSTOMER, mask=MASK).result
    assert re.fullmatch("[A-Z][a-z]{5} [A-Z][a-z]{6}", result["fullName"]) and result["plan"] == "gold"
    assert result["note"] == f"{result['fullName']} wrote from {next(iter(result['by_mail']))}"
    assert isinstance(result["customer_no"], int)
    assert result["link"].startswith(f"/customers/{result['customer_no']}?")


@pytest.mark.parametrize(
    "answer",
    [
        (400, CUSTOMER),
        (409, {"error": "Ingrid Vasquez exists"}),
        (200, b"full_name,plan\nIngrid Vasquez,gold", {"Content-Type": "text/csv"}),
        (200, b"<c address='Lindenweg 12'><FullName>Ingrid Vasquez</FullName></c>"),
        (200, b"Full name: Ingrid Vasquez"),
        (200, b'{"fullName": "Ingrid Vasquez", ', {"Content-Type": "application/json"}),
    ],
)
def test_no_form_of_reply_lets_a_value_out(answer):
    assert not REAL.search(repr(outcome_of(answer, mask=MASK)))


def test_fakes_keep_their_look():
    assert datetime.datetime.fromisoformat(fake_text("1984-02-29T23:59:01Z", "k")).year != 1984
    assert uuid.UUID(fake_text("123e4567-e89b-12d3-a456-426614174000", "k"))
    assert re.fullmatch(r"\+\d\d \d{3}-\d{4}", fake_text("+49 431-5550", "k"))
    assert re.fullmatch("[\u4e00-\u9fff]{4}", fake_text("山田太郎", "k"))
    assert fake_text("48151623", "k") == str(fake_number(48151623, "k")) != fake_text("48151623", "other")
    assert all(fake_number(digit, "k") != digit for digit in range(10))
