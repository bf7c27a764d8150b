"""Nothing is served without the printed token, or the cookie that it becomes."""

import os
import socket
import subprocess
import sys

import pytest

from tests.support import TRIP
from tests.web.support import LIVE, PATIENCE, Server, path_of, save, stored, thread

user_at = pytest.importorskip("ai_sdk_conversation.web._peer").user_at
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("login")
    save(folder / "chats.db", thread("c", "Private"))
    with Server(folder, "chats.db", *LIVE) as server:
        yield server
        assert server.log == ""


def test_every_route_gives_the_same_refusal_without_a_valid_cookie(live):
    name, _, value = live.cookie.partition("=")
    altered = ("1" if value[0] == "0" else "0") + value[1:]
    token = live.login_path.partition("=")[2]
    reads = ["/", "/threads", "/static/page.js", "/nowhere", "/?token=", "/?token=%ff%C3%A9", live.login_path[:-1]]
    reads += [path_of("c") + rest for rest in ("", "/json", "/events", "/earlier/1", "/file/0/0")]
    writes = ["/new", f"/new?token={token}", *(f"{path_of('c')}/{each}" for each in ("send", "stop", "delete"))]
    answers = []
    for cookie in "", f"{name}=", f"{name}={altered}", f"{name}={token}", f"{name}=é":
        answers += [live.get(path, Cookie=cookie, Accept="text/html") for path in reads]
        answers += [live.request("POST", path, '{"text": "Hi"}', Cookie=cookie, Origin=live.url) for path in writes]
    ((status, text, cookie),) = {(each.status, each.text, each.headers["set-cookie"]) for each in answers}
    assert (status, cookie) == (403, None)
    assert text.startswith("Open the address that aiconv serve printed")
    assert stored(live.folder / "chats.db") == [thread("c", "Private")]


def test_the_token_becomes_a_cookie_that_does_not_hold_it(live):
    answer = live.get(live.login_path, Cookie="")
    cookie = answer.headers["set-cookie"]
    assert (answer.status, answer.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} < set(cookie.split("; "))
    assert live.login_path.partition("=")[2] not in cookie
    assert "Private" in live.get("/", Cookie=cookie.partition(";")[0]).text


def test_opening_the_address_again_keeps_the_visitor(live):
    assert live.get(live.login_path).headers["set-cookie"].startswith(f"{live.cookie};")


@pytest.mark.parametrize("host", ["localhost:9", "[::1]:9"])
def test_each_end_of_a_tunnel_has_a_cookie_of_its_own(live, host):
    cookie = live.get(live.login_path, Cookie="", Host=host).headers["set-cookie"].partition(";")[0]
    assert cookie.startswith("aiconv-9=")
    assert live.get("/", Cookie=cookie, Host=host).status == 200


def test_another_servers_login_neither_counts_nor_gets_in_the_way(live, serve):
    other = serve(TRIP)
    assert live.get(other.login_path, Cookie=other.cookie).status == 403
    assert [each.get("/", Cookie=f"{other.cookie}; {live.cookie}").status for each in (live, other)] == [200, 200]


@on_linux
def test_a_connection_has_its_user_until_it_is_closed():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        with socket.create_connection(server) as client:
            address = client.getsockname()
            assert user_at(address, server) == os.getuid()
        assert user_at(address, server) is None
        assert user_at(server, address) is None


@on_linux
def test_a_cookie_is_worth_nothing_to_another_user(live):
    if os.getuid() != 0:
        pytest.skip("only root can be a second user")
    source = """if True:
        import encodings.idna, http.client, os, sys
        os.setuid(int(sys.argv[1]))
        connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]))
        connection.request("GET", "/", headers={"Cookie": sys.argv[3]})
        print(connection.getresponse().status)"""
    commands = ([sys.executable, "-c", source, user, str(live.port), live.cookie] for user in ("0", "65534"))
    assert [int(subprocess.check_output(command, timeout=PATIENCE)) for command in commands] == [200, 403]
