import shutil

import handmade
import pytest
from handmade import call, row, tool
from playwright.sync_api import sync_playwright

from toolglot.records import Reason, Reject
from toolglot.reports import AuditResult, Shortfall, StageReport
from toolglot.rows import CRITERIA, Score
from toolglot.snapshots.verifying import faults_in
from toolglot.storage.ledger import Spending

HOSTILE = """"'></script></style><img src=x onerror=alert(1)><script>alert(2)</script>&amp;"""
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser):
    """Opens a snapshot's report, which must fetch nothing, open no dialog and log no error."""

    def open_report(snapshot, **context):
        page, address = browser.new_page(**context), (snapshot.path / "report.html").as_uri()
        page.on("request", lambda request: request.url == address or incidents.append(request.url))
        page.on("dialog", lambda dialog: (incidents.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: incidents.append(message.text))
        page.on("pageerror", lambda error: incidents.append(error))
        page.goto(address)
        return page

    incidents = []
    yield open_report
    assert incidents == []


def cells(page, heading):
    lines = page.locator(f"#{heading} + div tr").all_inner_texts()
    return [line.split() for line in lines]


def test_hostile_text_stays_text_even_without_the_security_policy(show, tmp_path):
    text = HOSTILE
    spec = tool(text, description=text, app=text, source=text, verdict="alive")
    score = Score(judge=text, model=text, reason=text, **dict.fromkeys(CRITERIA, 5))
    labels = dict.fromkeys(("language", "country", "category", "shape", "thought"), text)
    snapshot = handmade.snapshot(
        tmp_path / "set",
        [row(text, text, [call(text, {text: text})], [spec], {text: text}, text, scores=[score], **labels)],
        [spec],
        [("score", Reject(id=text, reason=Reason.LOW_SCORE, detail=text, query=text, language=text))],
        models={"writer": text},
        notes=[text],
        audit=[AuditResult(judge=text, language=text, defect=text, planted=1, refused=1)],
        shortfalls=[Shortfall(language=text, shape=text, wanted=2, made=1, cause=text)],
    )
    page = show(snapshot, bypass_csp=True)
    assert page.locator("img, [onerror]").count() == 0
    assert page.locator("script").count() == 1
    for place in (".user", ".assistant", ".call b", ".example p", "p.note", "#health + div td bdi >> nth=1"):
        assert page.locator(place).first.text_content() == text
    page.select_option("[name=category]", text)
    assert page.locator(".row:visible").count() == 1


def test_rows_are_filtered_and_read_in_their_own_direction(show, tmp_path):
    rows = [
        row("a", "Weather in Oslo?"),
        row("b", "Hello", calls=[], shape="no_tool"),
        row("c", "Oslo كيف الطقس في هذه المدينة؟", language="ar"),
    ]
    page = show(handmade.snapshot(tmp_path / "set", rows))

    def shown():
        return page.locator(".row:visible .user").evaluate_all(
            "turns => turns.map(turn => [turn.textContent, getComputedStyle(turn).direction])"
        )

    assert len(shown()) == 3
    page.select_option("[name=language]", "ar")
    assert shown() == [[rows[2].query, "rtl"]]
    page.select_option("[name=language]", "en")
    page.fill("input", "OSLO")
    assert shown() == [["Weather in Oslo?", "ltr"]]
    assert page.inner_text("output") == "1"


def test_the_figures_are_the_snapshots(show, tmp_path):
    handmade.snapshot(tmp_path / "set", [row("a"), row("gone")])
    dead = Reject(id="tides", reason=Reason.DEAD, detail="HTTP 410")
    snapshot = handmade.snapshot(
        tmp_path / "set",
        [row("a"), row("b"), row("c"), row("d", language="ja")],
        [tool(verdict="alive", uptime=0.75, latency_seconds=0.12)],
        [("probe", dead)] * 4,
        stages=[StageReport(name="probe", status="completed", kept=1, rejected=4, reasons={"dead": 4})],
        spending=[
            Spending(stage=stage, role="writer", requests=5, input_tokens=1000, output_tokens=20, cost=0.25)
            for stage in ("collect", "generate")
        ],
        audit=[AuditResult(judge="judge", language="ja", defect="wrong_tool", planted=5, refused=2)],
    )
    page = show(snapshot)
    assert cells(page, "funnel")[1] == ["probe", "1", "tools", "4", "dead", "4"]
    assert cells(page, "contents")[:3] == [
        ["English", "3", "75%"],
        ["Japanese", "1", "25%"],
        ["Norway", "4", "100%"],
    ]
    english, japanese = (page.locator("#contents + div rect").nth(n).bounding_box()["width"] for n in (0, 1))
    assert english / japanese == pytest.approx(3, rel=0.01)
    assert ["dead", "4", "80%"] in cells(page, "health")
    assert ["Acme", "1", "75%", "120", "ms", "0"] in cells(page, "health")
    assert cells(page, "judges")[1] == ["Japanese", "2/5"]
    assert cells(page, "cost")[-1] == ["Total", "10", "2,000", "40", "0.50"]
    assert page.inner_text("#rejects + div summary").split() == ["dead", "probe", "4"]
    assert page.locator(".example").count() == 3
    assert "3 rows added, 1 removed and 0 changed" in page.inner_text("#change")


def test_the_page_stays_small_and_still_shows_the_rare_rows(tmp_path):
    rows = [row(str(n), reply="long " * 2000, category=f"category {n}") for n in range(1000)]
    snapshot = handmade.snapshot(tmp_path / "set", [*rows, row("rare", "Je, kuna mvua?", language="sw")])
    page = (snapshot.path / "report.html").read_text(encoding="utf-8")
    assert len(page) < 500_000
    assert "Je, kuna mvua?" in page
    assert "990 others" in page
    assert "report.html" in snapshot.manifest.checksums
    assert faults_in(snapshot) == []
