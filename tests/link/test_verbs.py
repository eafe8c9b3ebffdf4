"""What the "verbs" link says where it cannot work. `make test-verbs` tests it where it can."""

import sys
from pathlib import Path

import pytest
from support import holdings, run_python

import qpulink as ql
from qpulink import _native

USES = {
    "PPU": lambda: ql.PPU(link="verbs"),
    "serve": lambda: ql.serve(ql.CPU(), link="verbs", address="127.0.0.1:0"),
}


@pytest.fixture(params=USES)
def complaint(request):
    def provoke():
        children = holdings()["children"]
        with pytest.raises(ql.DeviceUnavailable, match=r"'roce' link .* needs neither") as raised:
            USES[request.param]()
        assert holdings()["children"] <= children
        return str(raised.value)

    return provoke


def test_a_build_without_the_headers_says_how_to_rebuild(complaint, monkeypatch):
    monkeypatch.setattr(_native, "HAS_VERBS", False)
    assert "Install libibverbs-dev (or rdma-core-devel), then rebuild" in complaint()


def test_without_pyverbs_it_says_how_to_get_it(complaint, monkeypatch):
    monkeypatch.setattr(_native, "HAS_VERBS", True)
    monkeypatch.setitem(sys.modules, "pyverbs.addr", None)
    assert "Install your distribution's python3-pyverbs" in complaint()


@pytest.mark.skipif(any(Path("/sys/class/infiniband").glob("*")), reason="this machine has an RDMA device")
def test_without_a_card_it_says_how_to_get_one(complaint, monkeypatch):
    pytest.importorskip("pyverbs.qp", reason="it needs pyverbs, so `make test-verbs` runs it")
    monkeypatch.setattr(_native, "HAS_VERBS", True)
    assert "rdma link add" in complaint()


def test_other_links_never_import_pyverbs(tmp_path):
    (tmp_path / "pyverbs.py").write_text("raise SystemExit('pyverbs was imported')")
    finished = run_python("-c", "import qpulink as ql; ql.PPU(link='roce').close()", cwd=tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
