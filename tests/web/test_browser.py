"""The page, in Chromium."""

import re
import socket
import time
from contextlib import suppress

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, batch, stores
from tests.stores.support import damage
from tests.support import call, message, result
from tests.web.support import (
    LIVE,
    PATIENCE,
    Server,
    every_part,
    path_of,
    refusing_saves,
    save,
    stored,
    thread,
)

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("live"), "chats.db", *LIVE) as server:
        save(server.folder / "chats.db", thread("other", "Another thread"))
        yield server


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press_new(page):
    with page.expect_navigation():
        button(page, "New").click()


def say(page, text):
    box = page.get_by_label("Message", exact=True)
    expect(button(page, "Send")).to_be_visible()
    box.fill(text)
    box.press("Enter")
    expect(box).to_have_value("")


def visit(page, server, path):
    page.goto(server.printed)
    page.goto(server.url + path)


def start(page, server, text):
    visit(page, server, server.new())
    say(page, text)


def reply(page):
    return page.locator(".message.assistant").last


def test_a_reply_goes_on_while_another_thread_is_open(page, live):
    start(page, live, "Hold away")
    expect(reply(page)).to_contain_text("First half.")
    page.get_by_role("link", name="Another thread").click()
    expect(page.locator("#title")).to_have_text("Another thread")
    (live.folder / "away").touch()
    page.get_by_role("link", name="Hold away").click()
    expect(reply(page).locator(".prose")).to_have_text("First half. Second half.")
    expect(reply(page)).to_have_class(re.compile("complete"))


def test_new_twice_gives_one_thread_which_is_listed_with_its_first_message(page, live):
    page.goto(live.printed)
    before = page.locator(".thread").count()
    press_new(page)
    first = page.url
    press_new(page)
    assert page.url == first
    expect(page.get_by_text("No messages yet")).to_be_visible()
    expect(page.locator(".thread")).to_have_count(before)
    say(page, "Plan a weekend")
    expect(page.locator(".thread")).to_have_count(before + 1)
    expect(page).to_have_title("Plan a weekend")
    expect(page.get_by_text("No messages yet")).to_be_hidden()


def test_a_reply_shows_its_parts_and_its_json_can_be_copied(page, live):
    start(page, live, "Plan for ü")
    expect(reply(page)).to_have_class(re.compile("complete"))
    expect(reply(page).locator(".reasoning .prose")).to_be_hidden()
    expect(reply(page).locator(".steps .mark")).to_have_text(["completed"] * 2)
    expect(reply(page).get_by_role("cell", name="€26.85")).to_be_visible()
    say(page, "Again")
    expect(reply(page).locator(".version > summary")).to_have_text("Version 1")
    expect(button(page, "Send")).to_be_visible()
    button(page, "JSON").click()
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    copied = api.loads(page.evaluate("navigator.clipboard.readText()"))
    assert len(copied.messages) == 4
    assert copied in stored(live.folder / "chats.db")


def test_a_call_is_approved_after_a_restart(page, serve):
    server = serve("chats.db", *LIVE)
    start(page, server, "Book it")
    expect(button(page, "Approve")).to_be_visible()
    expect(button(page, "Send")).to_be_visible()
    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    assert server.log == ""
    restarted = serve("chats.db", *LIVE, port=server.port)
    expect(page.get_by_role("alert")).to_contain_text("Open the address that aiconv serve printed")
    page.context.new_page().goto(restarted.printed)
    expect(page.get_by_role("alert")).to_be_hidden()
    button(page, "Approve").click()
    expect(reply(page)).to_contain_text("Your reference is QX7R2")
    expect(page.locator(".card .mark")).to_have_text("done")


def test_a_killed_server_leaves_the_checkpoint_as_interrupted(page, serve, tmp_path):
    server = serve("chats.db", *LIVE)
    start(page, server, "Hold never")
    deadline = time.monotonic() + PATIENCE
    while stored(tmp_path / "chats.db")[0].messages[-1].text != "First half.":
        assert time.monotonic() < deadline
        time.sleep(0.05)
    server.kill()
    visit(page, serve("chats.db", *LIVE), page.url.removeprefix(server.url))
    expect(reply(page).locator(".prose")).to_have_text("First half.")
    expect(reply(page).locator(".mark")).to_have_text("interrupted")


def test_a_call_is_rejected_even_after_another_message(page, live):
    start(page, live, "Book it")
    expect(button(page, "Reject")).to_be_visible()
    say(page, "First the plan")
    expect(reply(page)).to_contain_text("Lisbon to Porto timetable")
    button(page, "Reject").click()
    expect(reply(page)).to_contain_text("I have booked nothing.")
    expect(page.locator(".card", has_text="book_train").locator(".mark")).to_have_text("rejected")
    expect(button(page, "Approve")).to_have_count(0)


def test_stop_and_failure_keep_the_reply_so_far(page, live):
    start(page, live, "Hold never")
    expect(reply(page)).to_contain_text("First half.")
    button(page, "Stop").click()
    expect(reply(page).locator(".mark")).to_have_text("interrupted")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    say(page, "Now fail")
    expect(reply(page).locator(".mark")).to_have_text("failed")
    expect(reply(page).locator(".prose")).to_contain_text("scripted to fail")
    expect(reply(page).locator(".problem")).to_have_text("The scripted model went away.")


def test_delete_asks_first_and_another_tab_is_told(page, live):
    start(page, live, "Hold doomed")
    other = page.context.new_page()
    other.goto(page.url)
    expect(button(other, "Stop")).to_be_visible()
    button(page, "Delete").click()
    button(page, "Cancel").click()
    expect(page.get_by_role("link", name="Hold doomed")).to_be_visible()
    button(page, "Delete").click()
    button(page, "Delete for good").click()
    expect(page).to_have_url(f"{live.url}/")
    expect(page.get_by_role("link", name="Hold doomed")).to_have_count(0)
    expect(other.get_by_role("alert")).to_contain_text("no longer here")


def test_a_rename_during_a_reply_is_kept_with_it(page, live):
    start(page, live, "Hold contested")
    expect(reply(page)).to_contain_text("First half.")
    id = next(each.id for each in stored(live.folder / "chats.db") if each.metadata.get("title") == "Hold contested")
    with stores.open_store(str(live.folder / "chats.db")) as store:
        while (old := store.load(id)).metadata["title"] != "Renamed":
            with suppress(stores.ConflictException):
                store.save(old.replace(metadata={"title": "Renamed"}), expected=old)
    (live.folder / "contested").touch()
    expect(reply(page)).to_have_class(re.compile("complete"))
    expect(reply(page)).to_contain_text("Second half.")
    expect(page.locator("#title")).to_have_text("Renamed")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_second_server_shows_a_running_reply_and_stops_it_with_both_logins_kept(page, serve):
    one, other = serve("chats.db", *LIVE), serve("chats.db", *LIVE)
    start(page, one, "Hold never")
    path = page.url.removeprefix(one.url)
    visit(page, other, path)
    expect(reply(page)).to_contain_text("First half.")
    button(page, "Stop").click()
    expect(reply(page).locator(".mark")).to_have_text("interrupted")
    page.goto(one.url + path)
    expect(reply(page).locator(".mark")).to_have_text("interrupted")


def test_a_failed_save_is_shown_until_a_retry_succeeds(page, serve, tmp_path):
    server = serve("chats.db", *LIVE)
    start(page, server, "Hold full")
    expect(reply(page)).to_contain_text("First half.")
    with refusing_saves(tmp_path / "chats.db"):
        (tmp_path / "full").touch()
        expect(button(page, "Send")).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("could not be saved")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert stored(tmp_path / "chats.db")[0].messages[-1].text == "First half. Second half."


def test_a_link_from_another_site_logs_in_and_leaves_no_token_behind(page, live):
    assert page.goto(live.url).status == 403
    elsewhere = f"http://localhost:{live.port}/elsewhere"
    page.route(
        elsewhere, lambda route: route.fulfill(content_type="text/html", body=f'<a href="{live.printed}">Go</a>')
    )
    page.goto(elsewhere)
    page.get_by_role("link").click()
    expect(page.get_by_role("link", name="Another thread")).to_be_visible()
    assert (page.url, page.evaluate("document.cookie"), page.reload().status) == (f"{live.url}/", "", 200)


def test_a_message_that_is_too_long_stays_in_the_box(page, live):
    visit(page, live, live.new())
    page.evaluate(
        "composer.hidden = true; composer.elements.text.value = 'x'.repeat(2 ** 20); composer.requestSubmit()"
    )
    expect(page.get_by_role("alert")).to_contain_text("too long")
    assert page.evaluate("composer.elements.text.value.length") == 2**20


def test_a_hidden_tab_lets_go_of_its_connection_and_catches_up(page, live):
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    start(page, live, "Hold hidden")
    expect(reply(page)).to_contain_text("First half.")
    with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        page.evaluate(hide, True)
    (live.folder / "hidden").touch()
    page.evaluate(hide, False)
    expect(reply(page)).to_contain_text("Second half.")


def test_the_keyboard(page, live):
    start(page, live, "Hold keys")
    expect(button(page, "Stop")).to_be_visible()
    page.keyboard.press("Escape")
    expect(reply(page).locator(".mark")).to_have_text("interrupted")
    for key in "a", "Shift+Enter", "b":
        page.keyboard.press(key)
    expect(page.get_by_label("Message", exact=True)).to_have_value("a\nb")
    button(page, "JSON").press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(button(page, "JSON")).to_be_focused()
    page.locator(".thread").first.press("ArrowDown")
    expect(page.locator(".thread").nth(1)).to_be_focused()


def test_a_narrow_screen_has_the_list_behind_a_button_and_does_not_scroll_sideways(page, live):
    wide = every_part("w" * 300, "unloaded:" + "w" * 300)
    save(live.folder / "chats.db", wide)
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, live, path_of(wide.id))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("[document.body, content].map(each => each.scrollWidth - each.clientWidth)") == [0, 0]
    expect(page.locator("#sidebar")).to_be_hidden()
    button(page, "Threads").click()
    page.get_by_role("link", name="Another thread").click()
    expect(page.locator("#title")).to_have_text("Another thread")
    expect(page.locator("#sidebar")).to_be_hidden()


def test_threads_and_messages_come_in_pages(page, serve, tmp_path):
    texts = [f"Message {number}" for number in range(120)]
    threads = [thread("a long one", *texts), *(thread(f"t{number:03}", "Short") for number in range(110))]
    (tmp_path / "all.jsonl").write_bytes(b"\n".join(map(api.dumps, threads)))
    visit(page, serve("all.jsonl"), path_of("a long one"))
    for shown in 50, 100:
        expect(page.locator(".thread")).to_have_count(shown)
        expect(page.locator(".message .prose")).to_have_text(texts[-shown:])
        button(page, "Show more").click()
        page.get_by_role("button", name="Show earlier").click()
    expect(page.locator(".message .prose")).to_have_text(texts)
    expect(page.locator(".thread")).to_have_count(111)
    expect(page.locator("button.more")).to_have_count(0)
    expect(page.locator("#threads h2")).to_have_text(["Today"])
    page.locator(".thread").last.click()
    expect(page.locator("#title")).to_have_text("Short")
    expect(page.locator(".thread[aria-current]")).to_be_in_viewport()


@pytest.mark.parametrize("link", ["javascript:window.ran=1", "{trap}/image.png"])
def test_markup_in_any_field_stays_text(page, live, link):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        elsewhere = f"http://127.0.0.1:{trap.getsockname()[1]}"
        markup = f"\"'></pre></title><script>window.ran=1</script><img src={elsewhere} onerror=window.ran=1>"
        hostile = every_part(markup, link.format(trap=elsewhere))
        save(live.folder / "chats.db", hostile)
        page.goto(live.printed)
        foreign, logged = [], []

        def refuse(route):
            foreign.append(route.request.url)
            route.abort()

        page.context.route(lambda url: not url.startswith(f"{live.url}/"), refuse)
        page.on("console", lambda entry: logged.append(entry.text))
        with page.expect_response(re.compile("/threads")):  # which the first streamed frame asks for
            page.goto(live.url + path_of(hostile.id))
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for image in page.locator("img").all():
            image.scroll_into_view_if_needed()
            expect(image).to_have_js_property("naturalWidth", 1)
            assert image.bounding_box()["width"] > 32
        expect(page.locator("#title")).to_have_text(markup)
        expect(page.locator(".thread[aria-current] strong")).to_have_text(markup)
        expect(reply(page).locator(".problem")).to_have_text([markup] * 2)
        expect(page.locator("img")).to_have_count(3)
        button(page, "JSON").click()
        expect(page.get_by_role("dialog")).to_contain_text("<script>")
        expect(page.locator("body script, [onerror], a[href^='javascript' i]")).to_have_count(0)
        assert (page.evaluate("window.ran"), foreign, logged) == (None, [], [])
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_a_search_leads_to_its_message(page, serve, tmp_path):
    texts = [f"Message {number}" for number in range(300)]
    tools = (
        message("t", call("p", "k"), role="assistant"),
        message("r", result("q", "k", "x\n" * 99 + "東京 <b>"), role="tool"),
    )
    long = thread("long", *texts)
    batch.write(
        [long.replace(messages=[*long.messages[:99], *tools, *long.messages[99:]]), thread("b", "B")],
        tmp_path / "a.jsonl",
    )
    visit(page, serve("a.jsonl"), "/")
    page.get_by_label("Search").fill("東京 <B>")
    expect(page.locator(".thread mark")).to_have_text(["東京 <b>"])
    page.locator(".thread").click()
    expect(page.locator("#m99 pre").last).to_be_in_viewport()
    assert page.evaluate("String([...CSS.highlights.get('found')][0])") == "東京 <b>"
    expect(page.get_by_label("Search")).to_have_value("東京 <B>")
    page.get_by_role("button", name="Show later messages").click()
    expect(page.locator("#m174")).to_be_attached()
    page.get_by_label("Search").fill("nowhere")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()


def test_a_thread_is_renamed_and_pinned_during_a_reply(page, live):
    start(page, live, "Hold rename")
    expect(reply(page)).to_contain_text("First half.")
    button(page, "Rename").click()
    page.get_by_label("Title").fill("<i>Ferries</i>")
    page.get_by_label("Title").press("Enter")
    expect(page).to_have_title("<i>Ferries</i>")
    button(page, "Pin").click()
    expect(page.locator("#threads section").first).to_contain_text(re.compile(r"Pinned\s*<i>Ferries</i>"))
    (live.folder / "rename").touch()
    expect(reply(page).locator(".prose")).to_have_text("First half. Second half.")
    button(page, "Unpin").click()
    expect(page.get_by_role("heading", name="Pinned")).to_have_count(0)
    page.reload()
    expect(page.locator("#title")).to_have_text("<i>Ferries</i>")


def test_a_message_is_edited_and_switched_back(page, live):
    (live.folder / "now").touch()
    start(page, live, "Hold now")
    say(page, "Plan a weekend")
    expect(reply(page)).to_have_class(re.compile("complete"))
    button(page, "Edit").first.click()
    expect(page.get_by_label("New text")).to_have_value("Hold now")
    page.get_by_label("New text").fill("Book it")
    page.get_by_label("New text").press("Enter")
    expect(button(page, "Approve")).to_be_visible()
    expect(page.locator(".message")).to_have_count(2)
    button(page, "Regenerate").click()
    expect(page.locator(".versions > span")).to_have_text(["2 / 2"] * 2)
    button(page, "Previous version").first.click()
    expect(page.locator(".message.user .prose")).to_have_text(["Hold now", "Plan a weekend"])
    expect(button(page, "Next version")).to_be_focused()
    path = page.url.removeprefix(live.url)
    with Server(live.folder, "chats.db") as reader:
        visit(page, reader, path)
        page.get_by_role("link", name="Next version").click()
        expect(page.locator(".message.user .prose")).to_have_text(["Book it"])
    assert [each.messages[0].text for each in stored(live.folder / "chats.db") if path_of(each.id) == path] == [
        "Hold now"
    ]


def test_a_draft_survives_switching_threads(page, live):
    visit(page, live, path := live.new())
    page.get_by_label("Message", exact=True).fill("Half a thought")
    page.get_by_role("link", name="Another thread").click()
    expect(page.get_by_label("Message", exact=True)).to_have_value("")
    page.goto(live.url + path)
    expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")


@pytest.mark.parametrize("name", ["chats.db", "chats"])
def test_a_damaged_thread_is_deleted(page, serve, tmp_path, name):
    save(tmp_path / name, thread("bad", "Broken"))
    damage(str(tmp_path / name), "bad")
    visit(page, serve(name, *LIVE), "/")
    page.locator(".thread").click()
    button(page, "Delete").click()
    button(page, "Delete for good").click()
    expect(page.get_by_text("No conversations yet.")).to_be_visible()


def test_an_older_message_updates_live(page, live):
    called = call("p", "k")
    asking = message("ask", called, approvals.request(called, id="q", policy_version="1"), role="assistant")
    old = thread("old", *["Filler"] * 70)
    save(live.folder / "chats.db", old.replace(messages=[asking, *old.messages]))
    visit(page, live, path_of("old"))
    page.get_by_role("button", name="Show earlier messages").click()
    button(page, "Reject").click()
    expect(page.locator("#m0 .card .mark")).to_have_text("rejected")
