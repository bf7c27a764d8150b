"""A file costs its own size, and is never older than the store's."""

import asyncio
import base64
import re
from datetime import UTC, datetime

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.support import message
from tests.web.support import PNG, Site, path_of, silent, site_of, thread, with_parts

CALL = {"type": "tool_call", "callId": "c1", "name": "f", "arguments": {}}
THEN = datetime(2020, 1, 1, tzinfo=UTC)
either_way = pytest.mark.parametrize("respond", [None, silent], ids=["read-only", "live"])


def album(id, *contents):
    images = (api.ImagePart(id=f"p{n}", mime_type="image/png", data=data) for n, data in enumerate(contents))
    return api.Conversation(id=id, messages=[message(f"of {image.id}", image) for image in images])


def holding(*items):
    return {"type": "tool_result", "callId": "c1", "isError": False, "outputKind": "content", "output": list(items)}


@pytest.fixture
def loads(store, monkeypatch):
    """The id of each load from the store."""
    ids, load = [], store.load
    monkeypatch.setattr(store, "load", lambda id: ids.append(id) or load(id))
    return ids


@either_way
def test_all_the_images_of_a_page_take_one_load(store, loads, respond):
    contents = [bytes([number]) for number in range(20)]
    for each in album("c", *contents), *(thread(f"before {number}", "Hi") for number in range(70)):
        store.save(each, updated_at=THEN)
    site = Site(store, respond)
    urls = re.findall('<img src="(.*?)"', site.get(path_of("c")).text)
    loads.clear()

    async def fetch_all():
        return await asyncio.gather(*map(site.fetch, urls))

    assert ([answer.body for answer in asyncio.run(fetch_all())], loads) == (contents, ["c"])


@either_way
def test_a_file_that_is_changed_or_deleted_elsewhere_is_not_served_again(store, respond):
    store.save(album("c", b"old"))
    site, url = Site(store, respond), f"{path_of('c')}/file/0/0"
    assert site.get(url).body == b"old"
    store.save(album("c", b"new"), expected=stores.ANY)
    assert site.get(url).body == b"new"
    store.delete("c")
    assert site.get(url).status == 404


def test_a_page_has_its_own_files_even_if_the_list_shows_no_change(store):
    site = Site(store)
    for content in b"old", b"new":
        store.save(album("c", content), expected=stores.ANY, updated_at=THEN)
        assert site.get(re.search('<img src="(.*?)"', site.get(path_of("c")).text)[1]).body == content


def test_only_the_last_threads_are_held(store, loads):
    site = Site(store)
    for id in "abcde":
        store.save(album(id, b"image"), expected=None, updated_at=THEN)
    loads.clear()
    assert {site.get(f"{path_of(id)}/file/0/0").body for id in "abcdeba"} == {b"image"}
    assert loads == list("abcdea")


def test_an_image_in_a_result_is_served():
    items = [{"type": "image", "data": {"kind": "bytes", "base64": text}} for text in (PNG, "A")]
    site = site_of(with_parts(CALL, holding(*items)))
    good, malformed, absent = (site.get(f"{path_of('c')}/file/0/1/{item}") for item in range(3))
    assert (good.body[:4], malformed.status, absent.status) == (b"\x89PNG", 404, 404)


@pytest.mark.parametrize(
    ("uri", "content", "media_type"),
    [
        (f"data:image/png;base64,{PNG}", base64.b64decode(PNG), "image/png"),
        (f"DATA:Image/PNG;name=a;BASE64,{PNG.replace('=', '%3D')}", base64.b64decode(PNG), "image/png"),
        ("data:image/svg+xml,%3Csvg/%3E", b"<svg/>", "application/octet-stream"),
        ("data:,é", "é".encode(), "application/octet-stream"),
    ],
    ids=["base64", "spelled otherwise", "svg", "text"],
)
def test_a_data_uri_is_served_as_its_file(uri, content, media_type):
    item = {"type": "image", "data": {"kind": "url", "url": uri}}
    site = site_of(with_parts({"type": "image", "uri": uri}, CALL, holding(item)))
    answers = map(site.get, re.findall('"(/t/[^"]*/file/.*?)"', site.get(path_of("c")).text))
    assert [(answer.body, answer.headers["content-type"]) for answer in answers] == [(content, media_type)] * 2


def test_a_long_id_is_not_repeated_for_each_file():
    long = album("x" * 5000, *[b"image"] * 50)
    site = site_of(long)
    html = site.get(path_of(long.id)).text
    assert len(html) < 50_000
    assert site.get(path_of(long.id) + re.search('<img src="(.*?)"', html)[1]).body == b"image"
