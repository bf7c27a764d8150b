import pytest

from ai_sdk_conversation import cli
from tests.postgres_server import PASSWORD


@pytest.fixture
def aiconv(monkeypatch, capfd):
    """Runs the command in this process. It may never show a password."""
    monkeypatch.setattr(cli, "_stop_on_signals", lambda: None)

    def run(*arguments):
        status = cli.main(arguments)
        out, err = capfd.readouterr()
        assert PASSWORD not in out + err
        return status, out, err

    return run
