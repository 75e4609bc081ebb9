"""The report in Chromium, and the commands around it. One real run and one browser serve all."""

import re
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
from junitparser import JUnitXml
from msgspec.structs import replace
from selenium.webdriver import Keys

from tests.cli.project import VINV, Project
from tests.report import samples
from tests.report.browser import Browser
from tests.report.formats import valid_sarif
from vinv.messages.report import UnitReport
from vinv.report.page import html, page_data

MARKUP = "</script><img src=x onerror=alert(1)>\x1b[31m"
AS_TEXT = MARKUP.replace("\x1b", "\\x1b")

# Follows every link there is, and says of each page what it shows.
WALK = """
const done = arguments[0], pages = {}, queue = ["#overview"];
const view = document.getElementById("view");
(async () => {
  for (const hash of queue) {
    if (location.hash !== hash) {
      const drawn = new Promise((next) => addEventListener("hashchange", next, { once: true }));
      location.hash = hash;
      await drawn;
    }
    const attributes = [...view.querySelectorAll("[data-tip]")].map((e) => e.dataset.tip);
    const own = view.cloneNode(true);
    // What was sent and answered is quoted, and may really hold a NaN.
    own.querySelectorAll(".exchanges pre").forEach((e) => e.remove());
    pages[hash] = {
      text: [document.title, view.textContent, ...attributes].join(" "),
      wording: [document.title, own.textContent, ...attributes].join(" "),
      tags: [...new Set([...view.querySelectorAll("*")].map((e) => e.localName))],
      mute: [...view.querySelectorAll(".badge, .mark:not(:empty), .dot")]
        .filter((e) => !e.closest("[data-tip]")).map((e) => e.outerHTML),
      drawn: view.dataset.shown === hash,
    };
    for (const { hash: next } of document.querySelectorAll("a[href]"))
      if (!queue.includes(next)) queue.push(next);
  }
  done(pages);
})();
"""


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.driver.get("about:blank")
    chromium.console()
    chromium.requests()
    yield chromium
    assert chromium.console() == []


@pytest.fixture(scope="module")
def guestbook(tmp_path_factory):
    """Its commit has one defect, and its working tree another."""
    project = Project("guestbook", tmp_path_factory.mktemp("run"), Path(__file__).parent / "apps")
    (project.root / "<b>marked.py").write_text("def echo(text):\n    return text\n")
    project.git("add", "--all")
    project.git("-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-m", "Echo")
    project.edit("main.py", "scores = [1]", "scores = []")
    assert project.vinv("run", "--once", "--seed", "1").returncode == 1
    return project


@pytest.fixture(scope="module")
def written(guestbook):
    code, said = guestbook.json("report")
    assert (code, said["verdict"]) == (0, "problems-found")
    assert said["file"] == str(guestbook.root / ".vinv/reports/report.html")
    return Path(said["file"]).as_uri()


def saved(tmp_path, dossier):
    file = tmp_path / "report.html"
    file.write_text(html(page_data(dossier)), encoding="utf-8")
    return file.as_uri()


def walk(browser, url):
    browser.open(url)
    pages = browser.driver.execute_async_script(WALK)
    for address, page in pages.items():
        assert page["drawn"] and "This report has no" not in page["text"], address
        assert not re.search(r"\x1b|undefined|\[object ", page["text"]), address
        assert "NaN" not in page["wording"], address
        assert not {"img", "script", "i"} & set(page["tags"]), address
        assert page["mute"] == [], address
    assert set(browser.requests()) <= {url}
    return {address: page["text"] for address, page in pages.items()}


def open_stop(browser, path):
    browser.press("3")
    browser.press("/")
    browser.press(path, Keys.ENTER)


def test_every_page_of_a_real_run_shows_markup_as_text(browser, written):
    pages = walk(browser, written)
    stops = [text for address, text in pages.items() if address.startswith("#journey/")]
    assert len(stops) == 4
    assert "Not enough data" in pages["#learning"]
    assert f"ValueError: {AS_TEXT}" in pages["#overview"]
    (marked,) = (text for text in stops if '"said"' in text)
    assert "/<i>\\x1b[31m" in marked and "<b>marked.echo" in marked
    assert "</script><img src=x onerror=alert(1)>\\u001b[31m" in marked
    assert "Calls" in pages["#graph/%3Cb%3Emarked.py/%3Cb%3Emarked.echo"]


def test_every_kind_of_result_shows_markup_as_text(browser, tmp_path):
    pages = walk(browser, saved(tmp_path, samples.dossier(MARKUP.replace("/", ""))))
    assert all(AS_TEXT.replace("/", "") in text for text in pages.values())
    assert "Found 2 defects" in pages["#overview"]
    assert "95% confidence interval: 9.0 ms to 14.0 ms" in pages["#findings/aaaaa3"]
    assert "95% confidence interval: 31% to 38%" in pages["#findings/episode/e1"]
    assert "4 cases did not change" in pages["#findings/regress"]
    assert "could not remove" in pages["#findings/cleanup"]
    assert "When on" in pages["#learning"] and "Next fix" not in pages["#learning"]
    assert "blocksan effective sample size of" in pages["#learning"]
    browser.go("#findings/episode/e1")
    assert browser.texts(".patch .bad") == ["-old"]
    assert browser.texts("td .badge")[-2:] == ["passed", "failed"]


def test_the_overview_tells_the_untried_from_the_refused(browser, tmp_path):
    dossier = samples.dossier("plain")
    first, *_ = dossier.journey.stops
    units = (UnitReport("GET /a", 1, reason="401"), UnitReport("GET /b", 0, reason="no time"))
    journey = replace(dossier.journey, stops=tuple(replace(first, unit=unit) for unit in units))
    browser.open(saved(tmp_path, replace(dossier, journey=journey)))
    assert browser.texts("summary")[:2] == ["1 endpoint never succeeded", "1 endpoint not tried"]


def test_a_finding_marks_its_line_and_has_a_link(browser, written, guestbook):
    findings = guestbook.saved_report()["findings"]
    (finding,) = (each for each in findings if each["exception"] == "ZeroDivisionError")
    browser.open(f"{written}#findings/{finding['id']}")
    assert browser.texts(".source > .bad") == [
        f"{finding['line']}▶    return sum(scores) / len(scores)"
    ]
    assert "main.average" in browser.text(".chain")
    assert "curl" in browser.text(".shell")


def test_an_endpoint_shows_its_calls_lines_and_exchanges(browser, written):
    browser.open(written)
    open_stop(browser, "notes")
    tree = browser.texts(".tree code")
    assert tree[:3] == ["POST /notes", "main.add_note", "main.shout"]
    assert len(tree) == len(browser.texts(".flame > *")) and tree[3].startswith("SELECT")
    assert [line.strip("0123456789○ ") for line in browser.texts(".source > .warn")] == [
        'return "never"'
    ]
    assert '"api_token": "[redacted]"' in browser.text(".exchanges")
    assert "201" in browser.texts(".tally .badge")


def test_no_file_of_vinvs_holds_a_secret_from_an_answer(guestbook, written):
    files = [file for file in (guestbook.root / ".vinv").glob("[lr]*/*") if file.is_file()]
    files += (guestbook.root / ".vinv").glob("ledger.db*")
    assert not [file for file in files if b"tidepool-7" in file.read_bytes()]


def test_the_graph_rings_what_fails_and_strikes_what_is_dead(browser, written):
    browser.open(f"{written}#graph")
    assert browser.texts(".symbol:has(.failing) .cut") == ["inherited", "average"]
    assert browser.texts(".symbol.dead .cut") == ["forgotten"]
    browser.go("#graph/main.py/main.shout")
    assert browser.texts(".item code") == ["add_note"]
    assert len(browser.texts(".front .edge.observed")) == 1


def test_keys_theme_and_hover(browser, tmp_path):
    browser.prefer("light")
    browser.open(saved(tmp_path, samples.dossier("plain")))
    browser.press("2")
    browser.press("j")
    assert browser.driver.current_url.endswith("#findings/aaaaa2")
    browser.press("k")
    assert browser.driver.current_url.endswith("#findings/aaaaa1")

    browser.hover(browser.one(".sheet .badge"))
    browser.until(lambda: "unhandled error" in browser.one("#tip").text)

    background = "return getComputedStyle(document.body).backgroundColor"
    light = browser.run(background)
    browser.press("t")
    assert browser.run(background) != light
    browser.press("?")
    assert browser.one("#keys").is_displayed()


@pytest.mark.parametrize("address", ["findings/gone", "journey/a/b", "graph/a.py/b", "graph/a"])
def test_a_link_to_something_that_has_gone_says_so(browser, tmp_path, address):
    browser.open(f"{saved(tmp_path, samples.dossier('plain'))}#{address}")
    assert "This report has no" in browser.text()


def test_5000_functions_fold_to_one_screen_and_any_is_a_search_away(browser, tmp_path):
    browser.open(f"{saved(tmp_path, samples.large_dossier())}#graph")
    assert "5,000 functions" in browser.text(".toolbar")
    assert len(browser.texts(".module")) == 10
    assert browser.texts(".module:has(.failing) b") == ["app/p4/"]
    browser.one(".module:has(.failing) a").click()
    browser.settle()
    assert browser.texts(".symbol:has(.failing) .cut") == ["f2075"]
    browser.press("/")
    browser.press("f4321", Keys.ENTER)
    assert browser.texts(".symbol[aria-current] .cut") == ["f4321"]
    assert browser.run("return document.querySelectorAll('#view *').length") < 1500
    browser.press("u")
    assert browser.driver.current_url.endswith("#graph/app")


def test_the_served_page_saves_a_case_and_follows_the_results(browser, guestbook):
    command = [*VINV, "report", "--serve"]
    with subprocess.Popen(command, cwd=guestbook.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            browser.open(url)
            open_stop(browser, "notes")
            browser.one(".exchanges button").click()
            browser.one("[name=name]").send_keys("a note is <b>counted")
            browser.one("[name=body]").clear()
            browser.one("[name=body]").send_keys('{"text": "four"}')
            browser.one("[name=status]").send_keys("418", Keys.ENTER)
            browser.until(lambda: "Saved to" in browser.text("form [role=status]"))
            browser.press(Keys.ESCAPE)

            (case,) = tomllib.loads((guestbook.root / "vinv-cases.toml").read_text())["case"]
            assert case["step"] == [
                {"request": "POST /notes", "json": '{"text": "four"}', "status": 418}
            ]
            assert guestbook.vinv("regress").returncode == 1
            browser.go("#findings/regress")
            browser.until(lambda: "expected 418, got 201" in browser.text())
            assert "your case: a note is <b>counted" in browser.text()
            assert all(each.startswith(url.partition("?")[0]) for each in browser.requests())
            browser.driver.get("about:blank")
            server.send_signal(signal.SIGINT)
            assert server.wait(120) == 0
        finally:
            server.kill()


def test_only_a_defect_that_the_base_lacks_is_new(guestbook, tmp_path):
    before = guestbook.git("status", "--porcelain")
    writes = [f"--write={name}={tmp_path / name}" for name in ("sarif", "junit", "markdown")]
    code, said = guestbook.json("findings", "--base", "HEAD", *writes)
    standings = {
        finding["exception"]: said["base"]["defects"][finding["id"]]["standing"]
        for finding in said["findings"]
    }
    assert (code, standings) == (1, {"ValueError": "existing", "ZeroDivisionError": "new"})
    assert guestbook.git("status", "--porcelain") == before

    results = valid_sarif((tmp_path / "sarif").read_text())["results"]
    assert sorted(result["baselineState"] for result in results) == ["new", "unchanged"]
    suites = JUnitXml.fromfile(str(tmp_path / "junit"))
    assert (suites.tests, suites.failures, suites.skipped) == (4, 1, 1)
    assert (tmp_path / "markdown").read_text().startswith("## vinv: found 1 new defect\n")


def test_a_format_goes_to_stdout_with_the_reports_exit_code(guestbook):
    done = guestbook.vinv("findings", "--format", "sarif")
    assert done.returncode == 1
    assert [result["level"] for result in valid_sarif(done.stdout)["results"]] == ["error"] * 2
