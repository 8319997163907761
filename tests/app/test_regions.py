from playwright.sync_api import expect

from boneage import open_app
from boneage.app.records.record import Answer
from boneage.demo import MODEL
from tests.app.rooms import hand
from tests.browser import driven_browser, drop
from tests.clinical.samples import give_regions, make_regions


def test_a_case_keeps_its_regions_and_shows_them(desk, tmp_path, monkeypatch):
    give_regions(monkeypatch, 90.0, 100.0, 110.0, 120.0)
    number = desk.add(hand(tmp_path / "a.dcm"))
    desk.post(number, "signature", years=9)
    assert desk.record(number).prediction.regions == make_regions(90.0, 100.0, 110.0, 120.0)
    for address in (f"/cases/{number}", f"/cases/{number}/page"):
        assert "carpals 7 years 6 months, phalanges 10 years" in desk.get(address).text
    assert "7 y 6 m" in desk.get(f"/cases/{number}/overlays/regions").text


def test_a_case_without_regions_offers_none(desk, tmp_path):
    number = desk.add(hand(tmp_path / "a.dcm"))
    shown = desk.get(f"/cases/{number}").text
    assert "overlays/heat-map" in shown and "Region" not in shown
    assert desk.get(f"/cases/{number}/overlays/regions").status_code == 404


def test_stored_regions_open_whole():
    """The text is frozen: a change that fails this test needs a migration."""
    stored = (
        '{"bone_age_months":190.0,"lower_months":175.0,"upper_months":205.0,"sex":"male","model":"m",'
        '"turned_degrees":0.0,"inverted":false,"heat_map":null,"regions":{"ages":[{"region":"carpals","months":170.5,'
        '"outline":[[0.4,0.7],[0.6,0.7],[0.5,0.8]],"says_little":true}],"range_months":30.0,"usual_range_months":24.0}}'
    )
    assert Answer.of(Answer.model_validate_json(stored).as_prediction()).model_dump_json() == stored


def test_a_key_lays_the_regions_over_the_radiograph(tmp_path, monkeypatch):
    give_regions(monkeypatch, 90.0, 100.0, 110.0, 120.0)
    with open_app(tmp_path / "room", port=0, model=MODEL) as app, driven_browser() as browser:
        page = browser.new_page(locale="en-GB")
        page.set_default_timeout(120_000)
        page.goto(app.link)
        with page.expect_navigation():
            drop(page, hand(tmp_path / "a.dcm"))
        layer, hint = page.locator(".overlay"), page.get_by_text("as judged from each region alone")
        page.keyboard.press("o")
        assert layer.evaluate("layer => layer.decode().then(() => true)")
        assert layer.bounding_box() == page.locator("#radiograph").bounding_box()
        expect(hint).to_be_visible()
        page.keyboard.press("o")
        expect(layer).to_be_hidden()
        expect(hint).to_be_hidden()
