"""Options and fixtures, and the report at the end of a run."""

import compileall
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import ai_sdk_conversation

from . import workloads
from .report import Report, output

REPORT = pytest.StashKey[Report]()
WORKLOADS = pytest.StashKey[list[workloads.Workload]]()
QUICK_SCALE = 0.02


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("conversation benchmarks").addoption
    add("--quick", action="store_true", help="small sizes and one round: proves that the suite runs, and no more")
    add("--snapshots", type=Path, metavar="DIR", help="measure the *.json and *.jsonl files in this folder")
    add("--rounds", type=int, default=9, help="how many turns each timed call gets (default: 9)")
    add("--update-docs", action="store_true", help="rewrite the figures in docs/performance.md")


def _scale(config: pytest.Config) -> float:
    return QUICK_SCALE if config.getoption("quick") else 1


def _is_standard_run(config: pytest.Config) -> bool:
    """Only the whole suite, at full size on the built-in workloads, may change what is published."""
    narrowing = ("quick", "snapshots", "keyword", "deselect", "ignore", "lf")
    paths = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    return paths == [Path(__file__).resolve().parent] and not any(config.getoption(name, None) for name in narrowing)


def _user_workloads(folder: Path, report: Report) -> list[workloads.Workload]:
    if not folder.is_dir():
        raise pytest.UsageError(f"--snapshots: {folder} is not a folder")
    found, faults = workloads.from_folder(folder)
    if faults:
        report.notes.append(f"Invalid snapshots left out: {len(faults)}. The first is {faults[0]}")
    if not found:
        raise pytest.UsageError(" ".join([f"--snapshots: {folder} holds no valid snapshot.", *report.notes]))
    return found


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("update_docs") and not _is_standard_run(config):
        raise pytest.UsageError("--update-docs needs the whole suite, at full size, on the built-in workloads")
    if config.getoption("rounds") < 1:
        raise pytest.UsageError("--rounds must be at least 1")
    # pip does this as it installs. Where Python may not write bytecode, each timed command would compile the package.
    compileall.compile_dir(ai_sdk_conversation.__path__[0], quiet=1)
    report = config.stash[REPORT] = Report()
    if config.getoption("quick"):
        report.notes.append("This was a quick run: its figures mean nothing.")
    folder = config.getoption("snapshots")
    config.stash[WORKLOADS] = _user_workloads(folder, report) if folder else workloads.built_in(_scale(config))
    report.sizes.update({workload.name: workload.size for workload in config.stash[WORKLOADS]})


@pytest.hookimpl(tryfirst=True)  # the first parameter changes slowest, so a workload's cases run together
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config = metafunc.config
    if "workload" in metafunc.fixturenames:
        metafunc.parametrize("workload", config.stash[WORKLOADS], ids=lambda workload: workload.name)


@pytest.fixture
def report(pytestconfig: pytest.Config) -> Report:
    return pytestconfig.stash[REPORT]


@pytest.fixture
def quick(pytestconfig: pytest.Config) -> bool:
    return pytestconfig.getoption("quick")


@pytest.fixture
def scale(pytestconfig: pytest.Config) -> float:
    """What to multiply sizes by: 1, or a small fraction in a quick run."""
    return _scale(pytestconfig)


@pytest.fixture
def rounds(pytestconfig: pytest.Config) -> int:
    return 1 if pytestconfig.getoption("quick") else pytestconfig.getoption("rounds")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, exitstatus: int, config: pytest.Config) -> None:
    report = config.stash[REPORT]
    if not (report.cells or report.memory or report.targets):
        return
    publish = _is_standard_run(config) and exitstatus == pytest.ExitCode.OK
    terminalreporter.write_line("\n" + output.text(report))
    for path in output.save(report, publish_chart=publish, update_docs=publish and config.getoption("update_docs")):
        terminalreporter.write_line(f"Wrote {path}")


@pytest.fixture
def folder() -> Iterator[Path]:
    # pytest keeps the folders of `tmp_path`, and these files are large.
    with TemporaryDirectory() as name:
        yield Path(name)
