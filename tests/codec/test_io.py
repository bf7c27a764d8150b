"""`loads` and `dumps` on buffers, and `load` and `dump` on files."""

import errno
import gzip
import io
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ai_sdk_conversation import ConversationCodec, dump, dumps, load, loads, stores
from tests.samples import CONVERSATION, MESSAGE
from tests.support import TRIP, conversation, refused, run_python, said

WRITTEN = dumps(CONVERSATION)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.json"


def strided(data):
    return memoryview(bytes(byte for byte in data for _ in range(2)))[::2]


@pytest.mark.parametrize("form", [bytes, bytearray, memoryview, strided, bytes.decode])
def test_loads_takes_any_form_of_text_up_to_max_bytes(form):
    assert loads(form(WRITTEN), max_bytes=len(WRITTEN)) == CONVERSATION
    assert dumps(loads(form(b"\xef\xbb\xbf" + WRITTEN + b"\r\n"))) == WRITTEN
    with refused("too_large"):
        loads(form(WRITTEN), max_bytes=len(WRITTEN) - 1)


@pytest.mark.parametrize("form", [lambda buffer: buffer, lambda buffer: memoryview(buffer).toreadonly()])
def test_a_buffer_can_be_reused_after_loading(form):
    buffer = bytearray(WRITTEN)
    loaded = loads(form(buffer))
    buffer[:] = bytes(len(buffer))
    buffer.clear()
    assert dumps(loaded) == WRITTEN


def test_wrong_arguments_are_type_errors(path):
    with pytest.raises(TypeError, match=r"ConversationCodec\.decode"):
        loads({})
    for function, argument in (loads, path), (load, WRITTEN), (dumps, [MESSAGE]), (ConversationCodec.encode, {}):
        with pytest.raises(TypeError):
            function(argument)
    with pytest.raises(TypeError, match="expected a Conversation"):
        dump(MESSAGE, path)
    with pytest.raises(TypeError, match="'rb'"):
        load(io.StringIO("{}"))
    with pytest.raises(TypeError, match="'wb'"):
        dump(CONVERSATION, io.StringIO())


def test_indent_is_from_0_to_1024():
    assert loads(dumps(CONVERSATION, indent=0)) == loads(dumps(CONVERSATION, indent=1024)) == CONVERSATION
    for indent in -1, 1025:
        with pytest.raises(ValueError, match="from 0 to 1024"):
            dumps(CONVERSATION, indent=indent)


@pytest.mark.parametrize("form", [str, lambda path: path])
def test_a_path_round_trips(path, form):
    dump(conversation(), form(path))
    dump(CONVERSATION, form(path), indent=2)
    assert path.read_bytes() == dumps(CONVERSATION, indent=2)
    assert load(form(path)) == CONVERSATION
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_a_binary_file_round_trips_and_stays_open(path, opener):
    large = conversation(said("m", "x" * 3_000_000))
    with opener(path, "wb") as file:
        dump(large, file)
        assert not file.closed
    with opener(path, "rb") as file:
        assert load(file) == large
        assert not file.closed


def test_a_raw_file_may_take_and_give_a_few_bytes_at_a_time():
    class Trickle(io.RawIOBase):
        def __init__(self):
            self.held = b""

        def write(self, data):
            self.held += data[:7]
            return len(data[:7])

        def read(self, size):
            chunk, self.held = self.held[:7], self.held[7:]
            return chunk

    file = Trickle()
    dump(CONVERSATION, file)
    assert file.held == WRITTEN
    assert load(file) == CONVERSATION


def test_load_stops_at_max_bytes(path):
    path.write_bytes(WRITTEN)
    assert load(path, max_bytes=len(WRITTEN)) == load(io.BytesIO(WRITTEN), max_bytes=len(WRITTEN)) == CONVERSATION
    with refused("too_large"):
        load(path, max_bytes=len(WRITTEN) - 1)
    stream = io.BytesIO(WRITTEN)
    with refused("too_large"):
        load(stream, max_bytes=100)
    assert stream.tell() == 101


def test_an_os_error_names_the_callers_path(tmp_path):
    missing = tmp_path / "absent" / "chat.json"
    for attempt in lambda: load(missing), lambda: dump(CONVERSATION, missing):
        with pytest.raises(FileNotFoundError) as caught:
            attempt()
        assert caught.value.filename == str(missing)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.EIO, "failed"), KeyboardInterrupt()], ids=repr)
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch, step, error):
    def fail(*arguments):
        raise error

    path.write_bytes(b"old")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        dump(CONVERSATION, path)
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == [path.name]


@posix_only
def test_a_write_that_runs_out_of_room_leaves_the_old_file(path):
    path.write_bytes(WRITTEN)
    script = """
        import resource, sys
        from ai_sdk_conversation import dump, load
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            dump(load(sys.argv[1]), sys.argv[1], indent=2)
        except OSError as error:
            print(error.errno)
    """
    assert run_python(script, path) == str(errno.EFBIG)
    assert path.read_bytes() == WRITTEN
    assert os.listdir(path.parent) == [path.name]


@posix_only
def test_the_data_is_synced_before_the_rename_and_the_folder_after(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor), path.exists())))
    dump(CONVERSATION, path)
    (file, visible_early), (folder, visible_late) = synced
    assert (file.st_size, visible_early) == (len(WRITTEN), False)
    assert (folder.st_ino, visible_late) == (path.parent.stat().st_ino, True)


@posix_only
@pytest.mark.parametrize("existing", [None, 0o600, 0o664])
def test_permissions_are_kept_or_follow_the_umask(path, existing):
    if existing:
        path.touch()
        path.chmod(existing)
    previous = os.umask(0o027)
    try:
        dump(CONVERSATION, path)
    finally:
        os.umask(previous)
    assert stat.S_IMODE(path.stat().st_mode) == (existing or 0o640)


@posix_only
def test_a_symbolic_link_is_followed(path):
    link = path.with_name("latest.json")
    link.symlink_to(path.name)
    for snapshot in conversation(), CONVERSATION:
        dump(snapshot, link)
        assert link.is_symlink()
        assert load(path) == snapshot


@posix_only
def test_a_named_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as reader:
        dump(CONVERSATION, path)
        assert reader.read() == WRITTEN
    assert path.is_fifo()


@posix_only
def test_a_reader_never_sees_half_a_file(path):
    versions = [conversation(said("m", letter * 200_000)) for letter in "ab"]
    dump(versions[0], path)
    with ThreadPoolExecutor(2) as pool:
        saves = [pool.submit(dump, version, path) for version in versions * 10]
        while not all(save.done() for save in saves):
            assert load(path) in versions
    assert [save.exception() for save in saves] == [None] * 20


def test_a_name_that_ends_in_a_separator_is_no_file(tmp_path):
    with pytest.raises(IsADirectoryError):
        dump(load(TRIP), f"{tmp_path}/new/")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs to act as other users")
def test_another_user_keeps_a_shared_files_group_and_cannot_replace_a_read_only_one():
    script = """
        import os, tempfile, ai_sdk_conversation as api, ai_sdk_conversation._atomic, fcntl
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.chmod(".", 0o733)
            for name, mode in ("shared", 0o660), ("frozen", 0o444):
                open(name, "x").close()
                os.chown(name, 2001, 3000)
                os.chmod(name, mode)
            os.setgroups([3000])
            os.setegid(2002)
            os.seteuid(2002)
            api.dump(api.Conversation(id="c", messages=[]), "shared")
            try:
                api.dump(api.Conversation(id="c", messages=[]), "frozen")
            except PermissionError:
                print(os.stat("shared").st_gid, os.stat("frozen").st_size)
            os.seteuid(0)
    """
    assert run_python(script) == "3000 0"


@pytest.mark.parametrize("call", ["fsync", "chmod", "listxattr", "removexattr", "utime"])
@pytest.mark.parametrize("code", [errno.EINVAL, errno.ENOTSUP])
def test_a_file_system_may_lack_a_call(path, monkeypatch, call, code):
    def lacking(*arguments, **options):
        raise OSError(code, os.strerror(code))

    path.write_bytes(b"old")
    monkeypatch.setattr(os, call, lacking, raising=False)
    dump(CONVERSATION, path)
    store = stores.FolderStore("chats").scoped("ann")
    store.save(CONVERSATION)
    assert load(path) == store.load(CONVERSATION.id) == CONVERSATION
    assert store.delete(CONVERSATION.id)


def refuse_as_windows_does(monkeypatch, call, times):
    """Fails a call as if a reader had the file open. Returns the list of the pauses that follow."""
    real, pauses = getattr(os, call), []

    def refusing(*arguments):
        if len(pauses) >= times:
            return real(*arguments)
        error = PermissionError(errno.EACCES, "The file is being used by another process")
        error.winerror = 32
        raise error

    monkeypatch.setattr(os, call, refusing)
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


@pytest.mark.parametrize("call", ["replace", "unlink"])
def test_a_file_that_is_in_use_for_a_moment_is_waited_for(monkeypatch, call):
    store = stores.FolderStore("chats")
    pauses = refuse_as_windows_does(monkeypatch, call, 3)
    store.save(CONVERSATION)
    assert (store.delete(CONVERSATION.id), store.list(), len(pauses)) == (True, [], 3)


def test_a_file_that_stays_in_use_fails_the_save_within_seconds(path, monkeypatch):
    path.write_bytes(b"old")
    pauses = refuse_as_windows_does(monkeypatch, "replace", 1000)
    with pytest.raises(PermissionError):
        dump(CONVERSATION, path)
    assert 1 < sum(pauses) < 3
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", [path.name])
