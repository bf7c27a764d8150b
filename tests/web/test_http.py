"""`aiconv serve` as a command, and what it answers over HTTP."""

import mimetypes
import socket
import subprocess
import sys

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.stores.support import damage
from tests.support import TRIP, conversation, message
from tests.web.support import COMMAND, LIVE, PATIENCE, Server, Site, path_of, save, thread

ODD_IDS = ["a/b", "..", "%2F?#", "é\U0001f9ed", "\x00", "\ud83d", "x" * 2000]
SCRIPT = b"<script>alert(1)</script>"
DOWNLOADS = ["text/html", "image/svg+xml", "application/xhtml+xml", "image/png\r\nx-injected: 1"]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    files = [
        api.FilePart(id=f"f{number}", mime_type=media_type, name='a"\r\n/\ud83d.html', data=SCRIPT)
        for number, media_type in enumerate([*DOWNLOADS, "image/png"])
    ]
    threads = [thread("plain", "Hello"), thread("damaged", "Hello"), *(thread(id, "Odd") for id in ODD_IDS)]
    save(folder / "chats.db", conversation(message("m", *files)), *threads)
    damage(str(folder / "chats.db"), "damaged")
    with Server(folder, "chats.db", *LIVE) as server:
        yield server
        assert server.log == ""


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1@other.example", ""])
def test_a_foreign_host_is_refused(live, host):
    assert [live.get(path, Host=host).status for path in ("/", "/static/page.js")] == [403, 403]


@pytest.mark.parametrize("host", ["localhost", "localhost:9", "[::1]:9"])
def test_a_tunnel_from_any_port_works(live, host):
    assert live.request("POST", "/new", Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1:9", None])
def test_only_the_page_itself_may_write(live, origin):
    headers = {"Origin": origin} if origin else {}
    assert live.request("POST", path_of("plain") + "/delete", **headers).status == 403
    assert live.get(path_of("plain"), **headers).status == (403 if origin else 200)
    assert live.get(path_of("plain") + "/delete").status == 405


@pytest.mark.parametrize("path", ["/", "/nowhere", "/static/page.js", path_of("plain") + "/json"])
def test_every_answer_has_the_protective_headers(live, path):
    headers = live.get(path).headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}
    assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


def test_an_attachment_is_never_a_page(live):
    *downloads, image = (live.get(f"{path_of('c')}/file/0/{number}") for number in range(len(DOWNLOADS) + 1))
    for answer in downloads:
        assert (answer.body, answer.headers["content-type"]) == (SCRIPT, "application/octet-stream")
        assert answer.headers["content-disposition"].startswith("attachment;")
        assert "x-injected" not in answer.headers
    assert (image.headers["content-type"], image.headers["x-content-type-options"]) == ("image/png", "nosniff")
    assert all("sandbox" in answer.headers["content-security-policy"] for answer in (*downloads, image))


@pytest.mark.parametrize("id", ODD_IDS, ids=lambda id: ascii(id[:8]))
def test_any_id_is_listed_and_opens(live, id):
    assert path_of(id) in live.get("/").text
    assert api.loads(live.get(path_of(id) + "/json").body).id == id


def test_odd_urls_are_not_found(live):
    tokens = ["A", "!", "%ff", "%C3%A9", "_w", "IA", "AAAA", "A" * 9000]
    paths = [f"/t/{token}{rest}" for token in tokens for rest in ("", "/json", "/events", "/earlier/1", "/file/0/0")]
    files = ["file/1/0", "file/0/99", "file/0/0/0", "file/-1/0", "file/0/x", f"file/{'9' * 30}/0"]
    paths += [f"{path_of('c')}/{rest}" for rest in (*files, f"earlier/{'9' * 5000}", "earlier/-1")]
    paths += [path_of("plain") + "/file/0/0", "/static/%00", "/static/../_app.py", "/static/" + "x" * 5000]
    assert {path[:60]: status for path in paths if (status := live.get(path).status) != 404} == {}
    assert "no such conversation" in live.get("/t/AAAA", Accept="text/html").text


@pytest.mark.parametrize("query", ["limit=x", "after=x", f"after={'9' * 30}.YQ", "after=1.A"])
def test_a_bad_page_of_the_list_is_refused(live, query):
    assert live.get(f"/threads?{query}").status == 400


def test_bad_actions_are_refused_and_change_nothing(live):
    plain = path_of("plain")
    for body in "", "[]", "{", '{"text":1}', '{"text":" "}', b"\xff", "[" * 100_000:
        assert live.request("POST", f"{plain}/send", body, Origin=live.url).status == 400
    assert live.post(f"{plain}/decide", approval="YQ", approved="yes").status == 400
    assert live.post(f"{plain}/decide", approval="YQ", approved=True).status == 409
    assert live.post(path_of("absent") + "/send", text="Hello").status == 404
    assert live.post(f"{plain}/stop").status == 200
    assert api.loads(live.get(f"{plain}/json").body) == thread("plain", "Hello")


@pytest.mark.parametrize("action", ["send", "delete"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_that_is_too_large_is_refused_and_changes_nothing(live, action, is_chunked):
    body = [b'{"text": "', *[b"x" * 2**16] * 200, b'"}']
    body = iter(body) if is_chunked else b"".join(body)
    answer = live.request("POST", f"{path_of('plain')}/{action}", body, Origin=live.url, Connection="close")
    assert (answer.status, "1 MiB" in answer.text) == (413, True)
    assert api.loads(live.get(path_of("plain") + "/json").body) == thread("plain", "Hello")


def test_a_body_at_the_limit_is_read(live):
    body = b'{"text": " "}'.ljust(2**20)
    answers = [live.request("POST", f"{path_of('plain')}/send", each, Origin=live.url) for each in (body, body + b" ")]
    assert [answer.status for answer in answers] == [400, 413]
    assert answers[0].text == "Write a message first."


@pytest.mark.parametrize("rest", ["Content-Length: 100000000\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n5f5e100\r\n"])
def test_a_large_body_is_refused_before_it_has_all_come(live, rest):
    with live.begin_post("/new", rest) as connection:
        connection.sendall(b"x" * (2**20 + 1) * ("chunked" in rest))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_client_may_leave_in_the_middle_of_its_body(live):
    live.begin_post(path_of("plain") + "/delete", "Content-Length: 10\r\n\r\n{").close()
    assert (live.get(path_of("plain")).status, live.log) == (200, "")


def test_static_files_have_their_types_whatever_the_system_says(monkeypatch):
    mimetypes.init()
    types = {"page.js": "text/javascript", "page.css": "text/css", "icon.svg": "image/svg+xml"}
    for name in types:
        monkeypatch.setitem(mimetypes.types_map, name[name.index(".") :], "text/plain")
        assert mimetypes.guess_type(name)[0] == "text/plain"
    site = Site(stores.MemoryStore())
    assert {name: site.get(f"/static/{name}").headers["content-type"].partition(";")[0] for name in types} == types


def test_new_reuses_a_visitors_empty_thread_and_gives_it_to_nobody_else(live):
    other = live.log_in()
    mine, theirs = live.new(), live.new(Cookie=other)
    assert mine != theirs
    assert (live.new(), live.new(Cookie=other)) == (mine, theirs)
    assert live.post(f"{mine}/send", text="Hello").status == live.post(f"{theirs}/delete").status == 200
    assert len({mine, theirs, live.new(), live.new(Cookie=other)}) == 4


def test_a_damaged_thread_says_so_beside_the_others(live):
    answer = live.get(path_of("damaged"), Accept="text/html")
    assert "This cannot be shown" in answer.text
    assert path_of("plain") in answer.text


def test_a_busy_thread_refuses_a_message(serve):
    server = serve("chats.db", *LIVE)
    assert "Nothing here yet" in server.get("/").text
    path = server.new()
    assert [server.post(f"{path}/send", text="Hold never").status for _ in range(2)] == [200, 409]


def scoped_store(folder):
    with stores.open_store(str(folder / "chats.db")) as store:
        store.save(thread("outside", "Secret"))
        store.scoped("team").save(thread("shown", "Hello"))
    return [folder / "chats.db", "--scope", "team"]


def folder_store(folder):
    save(f"{folder}/", thread("shown", "Hello"))
    return [folder]


def plain_folder(folder):
    (folder / "one.json").write_bytes(api.dumps(thread("shown", "Hello")))
    return [folder]


def openai_lines(folder):
    (folder / "in.jsonl").write_text('{"messages": [{"role": "user", "content": "Hello"}]}\n')
    return [folder / "in.jsonl", "--from", "openai"]


@pytest.mark.parametrize("make", [scoped_store, folder_store, plain_folder, openai_lines])
def test_without_a_responder_nothing_is_written(serve, tmp_path, make):
    (folder := tmp_path / "source").mkdir()
    arguments = make(folder)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before, server = contents(), serve(*arguments)
    (listed,) = server.get("/threads").text.split('href="')[1:]
    path = listed.partition('"')[0]
    html = server.get(path).text
    assert "<p>Hello</p>" in html
    assert "read-only" in html
    assert "<textarea" not in html
    assert server.get(path_of("outside")).status == 404
    actions = ["/new", *(f"{path}/{action}" for action in ("send", "stop", "decide", "delete"))]
    assert {server.post(action, text="Hello").status for action in actions} == {404}
    server.stop()
    assert contents() == before


def test_bad_records_are_named_and_duplicates_are_all_shown(serve, tmp_path):
    lines = [api.dumps(thread("same", "One")), b"{", api.dumps(thread("same", "Two"))]
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(lines))
    server = serve("in.jsonl")
    assert "1 bad left out" in server.get("/").text
    assert "in.jsonl:2" in server.log
    assert "<p>One</p>" in server.get(path_of("same")).text
    assert "<p>Two</p>" in server.get(path_of("same (2)")).text


def complaint(command, folder):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode in (1, 2)
    assert (done.stdout, "Traceback" in done.stderr) == ("", False)
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["absent.db"], "absent.db"),
        (["absent.jsonl"], "absent.jsonl"),
        (["bad.jsonl"], "bad records left out: 1"),
        (["chats.db", "--responder", "json"], "MODULE:FUNCTION"),
        (["chats.db", "--responder", "absent:respond"], "No module named 'absent'"),
        (["chats.db", "--responder", "os:sep"], "is not a function"),
        (["chats.db", "--from", "openai"], "--from does not apply"),
        ([TRIP, "--scope", "team"], "need a store"),
        ([TRIP, "--port", "70000"], "--port must be"),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing_behind(tmp_path, arguments, reason):
    (tmp_path / "bad.jsonl").write_text("{\n")
    assert reason in complaint([*COMMAND, "--port", "0", *arguments], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.jsonl"]


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: " in complaint([*COMMAND, TRIP, "--port", port], tmp_path)


@pytest.mark.parametrize("package", ["uvicorn", "markdown_it"])
def test_the_missing_extra_is_named(tmp_path, package):
    source = f"import sys; sys.modules[{package!r}] = None; from ai_sdk_conversation.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", source, "serve", TRIP, "--port", "0"]
    assert "ai-sdk-conversation[web]" in complaint(command, tmp_path)
