"""Checks on the regression gate's arithmetic and refusals. They need no valgrind."""

import json

import pytest

from .gate import budgets, count, jobs
from .operations import Operation
from .spellings import Spelling

BUDGET = {"load: chat": {"own": 0.5, "total": 0.25}}


@pytest.mark.parametrize(
    ("own", "total", "expected"),
    [(0.51, 0.245, "ok"), (0.6, 0.25, "SLOWER"), (0.5, 0.3, "SLOWER"), (0.4, 0.3, "SLOWER"), (0.4, 0.25, "FASTER")],
)
def test_verdict(own, total, expected):
    changes = budgets.changes({"load: chat": {"own": own, "total": total}}, BUDGET, ("own", "total"))
    assert budgets.verdict(changes["load: chat"]) == expected


def test_a_20_percent_slowdown_fails_from_anywhere_that_passes():
    assert (1 - budgets.TOLERANCE) * 1.2 > 1 + budgets.TOLERANCE


def test_a_cell_without_a_budget_gives_no_verdict():
    with pytest.raises(count.GateError, match="dump: chat"):
        budgets.changes(BUDGET | {"dump: chat": {"own": 1}}, BUDGET, ("own",))


def test_budgets_belong_to_one_platform_and_one_version_of_the_peer(tmp_path):
    path = tmp_path / "budgets.json"
    path.write_text(json.dumps({"cpython-27 sparc": {}}))
    with pytest.raises(count.GateError, match="no budgets for"):
        budgets.load(path)
    budgets.save(path, BUDGET)
    assert budgets.load(path)["ratios"] == BUDGET
    assert "cpython-27 sparc" in json.loads(path.read_text())
    path.write_text(path.read_text().replace("msgspec ", "msgspec 0."))
    with pytest.raises(count.GateError, match="is installed"):
        budgets.load(path)


def test_every_operation_and_spelling_is_counted():
    assert {row.operation for row in jobs.GATED_ROWS} == set(Operation)
    assert {row.spelling for row in jobs.GATED_ROWS} == set(Spelling)


def test_the_committed_budgets_name_what_is_counted():
    names = {comparison.name for comparison in jobs.comparisons()}
    for recorded in json.loads(budgets.FILE.read_text()).values():
        assert recorded["ratios"].keys() == names


def test_a_callee_is_counted_once_and_in_its_own_binary():
    profile = "ob=a.so\nfn=f\n0 10\ncob=b.so\ncfn=g\ncalls=2 0\n0 7\n0 1\nob=b.so\nfn=g\n0 7\ntotals: 18"
    assert count.by_binary(profile.splitlines()) == {"a.so": 11, "b.so": 7}
