import mimetypes
import re

import pytest

from boneage.app.web import actions, downloads, pages, uploads
from tests.app.rooms import desk_at, hand

ROUTES = [
    (method, re.sub(r"{\w+}", "1", route.path))
    for module in (actions, downloads, pages, uploads)
    for route in module.router.routes
    for method in route.methods
] + [("GET", "/static/app.css")]


def statuses(desk, query="", **headers):
    return {desk.client.request(method, path + query, headers=headers).status_code for method, path in ROUTES}


def test_scripts_keep_their_type_whatever_the_system_calls_them(tmp_path, library):
    mimetypes.add_type("text/plain", ".js")
    with desk_at(tmp_path / "room", *library) as desk:
        assert desk.client.get("/static/main.js").headers["content-type"].startswith("text/javascript")


def test_no_address_answers_without_the_token(desk):
    desk.client.cookies.clear()
    assert statuses(desk) == statuses(desk, "?token=") == statuses(desk, "?token=é") == {401}
    assert statuses(desk, Cookie=f"boneage-8000={desk.access.token[:-1]}") == {401}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org:8000"},
        {"Host": "127.0.0.1.example.org:8000"},
        {"Host": "127.0.0.1:8001"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(desk, headers):
    assert statuses(desk, f"?token={desk.access.token}", **headers) == {403}


def test_a_page_on_another_port_cannot_use_the_cookie(desk):
    assert statuses(desk, **{"Sec-Fetch-Site": "same-site"}) == {403}


def test_the_link_that_starts_the_browser_works_once(desk):
    link = desk.access.single_use_link()
    assert desk.access.token not in link
    for status in (200, 401):
        desk.client.cookies.clear()
        assert [desk.get(address).status_code for address in (link, "/")] == [status] * 2


def test_nothing_is_cached_and_a_reports_script_is_sandboxed(desk, tmp_path):
    number = desk.add(hand(tmp_path / "a.dcm"))
    assert "HttpOnly; SameSite=Strict" in desk.get(desk.access.link).headers["set-cookie"]
    assert desk.get(f"/cases/{number}/radiograph").headers["cache-control"] == "no-store"
    assert "unsafe" not in desk.get(f"/cases/{number}").headers["content-security-policy"]
    assert desk.get(f"/cases/{number}/page").headers["content-security-policy"].startswith("sandbox")
