"""The correction page, in a real browser."""

import os
import shutil

import docx
import pytest
from playwright.sync_api import expect, sync_playwright
from serving import FIRST, SECOND, Server, with_alternatives

pytestmark = pytest.mark.slow
HOSTILE = "Tala <img src=x onerror=document.title=1> 😀 megitanan vuzkel di talisur."
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    if not (browser_path := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=browser_path).new_page(locale="id"), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or errors.append(request.url))
        yield page
        assert errors == []


def test_a_correction_improves_the_next_draft_and_survives_a_restart(page, own_copy, tmp_path):
    document = docx.Document()
    for text in (FIRST, SECOND, "Wara zorbak telah mepurulan.", HOSTILE):
        document.add_paragraph(text)
    document.save(tmp_path / "surat.docx")
    boxes, states = page.locator(".row textarea"), page.locator(".row .state")
    with Server(own_copy) as server:
        page.goto(server.url)
        page.select_option("#target", "jv")
        page.set_input_files("#file", tmp_path / "surat.docx")
        expect(boxes.first).to_be_editable()
        expect(page.locator(".source").last).to_have_text(HOSTILE)
        assert page.locator("#rows img").count() == 0

        boxes.nth(2).fill("Ketikanku dhewe.")
        words = boxes.first.input_value().split()
        corrected = " ".join([*words[:2], "wedhus", *words[3:]])
        boxes.first.fill(corrected)
        page.keyboard.press("Enter")
        expect(boxes.nth(1)).to_be_focused()
        expect(states.nth(1)).to_have_text("draf baru")
        assert "wedhus" in boxes.nth(1).input_value() and boxes.nth(2).input_value() == "Ketikanku dhewe."

        server.kill()
        boxes.last.fill("Nalika mati <b>&.")
        expect(page.locator("#trouble")).to_be_visible()
        server.start()
        page.reload()
        expect(states).to_have_text(["✓ disetujui", "", "diubah", "diubah"])
        with page.expect_download() as download:
            page.click("#download")
        texts = [paragraph.text for paragraph in docx.Document(download.value.path()).paragraphs]
        assert texts == [corrected, boxes.nth(1).input_value(), "Ketikanku dhewe.", "Nalika mati <b>&."]
        assert download.value.suggested_filename == "surat.jv.docx"

        boxes.first.press("Alt+z")
        expect(states.nth(1)).to_have_text("draf baru")
        assert "wedhus" not in boxes.nth(1).input_value() and boxes.first.input_value() == corrected


def doubt_words_with_alternatives(route):
    """The built-in languages are so regular that a model of them is sure of nearly everything."""
    drafts = route.fetch().json()
    for word in (word for draft in drafts for word in draft["words"]):
        word["isDoubtful"] = bool(word["alternatives"])
    route.fulfill(json=drafts)


def test_alternatives_and_the_glossary_on_a_narrow_screen_with_a_key(page, own_copy):
    page.route("**/desk/*/drafts*", doubt_words_with_alternatives)
    page.set_viewport_size({"width": 340, "height": 700})
    boxes = page.locator(".row textarea")
    with Server(with_alternatives(own_copy), "--key", "kunci é") as server:
        page.goto(server.url)
        for key in ("salah", "kunci é"):
            page.fill("#key", key)
            page.press("#key", "Enter")
        page.click("#switch-language")
        expect(page.locator("#formats")).not_to_be_empty()
        page.select_option("#target", "jv")
        page.fill("#pasted", f"😀 {FIRST} {SECOND}")
        page.get_by_role("button", name="Translate").click()
        expect(boxes.first).to_be_editable()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340

        draft, doubtful = boxes.first.input_value(), page.locator(".marks mark").first.inner_text()
        page.keyboard.press("Tab")
        second_choice = page.locator("#alternatives button").nth(1).inner_text()
        page.keyboard.press("ArrowDown")
        expect(boxes.first).to_have_value(draft.replace(doubtful, second_choice))
        page.get_by_role("button", name="Back to the draft").click()
        expect(boxes.first).to_have_value(draft)

        page.keyboard.press("Alt+g")
        page.fill("#term", "zorbak")
        page.fill("#meaning", "gajah")
        page.keyboard.press("Enter")
        expect(page.locator(".marks").last).to_contain_text("gajah")
        page.locator("#notice button").click()
        expect(page.locator(".marks").last).not_to_contain_text("gajah")
        page.unroute_all(behavior="wait")
