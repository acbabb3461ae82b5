"""What a wheel holds: its own HiGHS, the code for each CPU level, and others' licenses."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from safessl import _core

ROOT = Path(__file__).parents[1]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@on_linux
def test_another_package_s_highs_is_not_taken_for_ours(tmp_path):
    """A HiGHS that has solved on two threads refuses our one thread."""
    copies = list(Path(_core.__file__).parent.glob("libsafessl_highs.*"))
    if not copies:
        pytest.skip("built against the system's HiGHS")
    # The library as highsbox ships it, and as other packages load it.
    theirs = shutil.copy(copies[0], tmp_path / "libhighs.so")
    patchelf = shutil.which("patchelf", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    subprocess.run([patchelf, "--set-soname", "libhighs.so", theirs], check=True)
    program = """
import ctypes, sys
highs = ctypes.CDLL(sys.argv[1])
highs.Highs_create.restype = ctypes.c_void_p
solver = ctypes.c_void_p(highs.Highs_create())
highs.Highs_setIntOptionValue(solver, b"threads", 2)
assert highs.Highs_run(solver) == 0

import numpy as np, safessl
labels = np.random.default_rng(0).integers(2, size=(6, 200))
safessl.combine(labels[0], labels[1:], measure="f1")
print(open("/proc/self/maps").read())"""
    done = subprocess.run([sys.executable, "-c", program, theirs], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "libsafessl_highs.so" in done.stdout


@on_linux
@pytest.mark.skipif("SAFESSL_CPU_LEVEL" in os.environ, reason="the level is capped")
def test_the_cpu_level_is_the_highest_whose_every_instruction_set_is_there():
    words = set(Path("/proc/cpuinfo").read_text().split())
    v2 = {"cx16", "lahf_lm", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"}
    v3 = v2 | {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"}
    v4 = v3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
    assert _core.cpu_level() == ("avx512" if v4 <= words else "avx2" if v3 <= words else "plain")


def test_the_metadata_declares_each_license_of_the_notice_and_ships_its_text():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    shipped = {path.name for pattern in project["license-files"] for path in ROOT.glob(pattern)}
    table = (ROOT / "licenses/NOTICE.txt").read_text().split("\n\n")[1].splitlines()[1:]
    rows = [re.split(r"\s{2,}", line.strip()) for line in table]
    licenses, texts = ({cell for row in rows for cell in row[i].split(", ")} for i in (1, 2))
    assert licenses == set(project["license"].split(" AND "))
    assert texts == shipped - {"LICENSE", "NOTICE.txt"}


def test_import_defers_the_libraries_that_few_calls_need():
    program = "import sys, safessl; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"dask", "matplotlib", "pandas", "skops", "tqdm"} & set(modules)
