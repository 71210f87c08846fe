import errno
import runpy
import subprocess
import sys

import numba
import pytest
from numba.core import caching

SOURCE = "from seqrl_cli.numerics.compiled import kernel\n@kernel\ndef times(x):\n    return {} * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """A kernel as a new process would find it. Giving a factor edits its file."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def load(factor=None):
        if factor:
            (tmp_path / "kernels.py").write_text(SOURCE.format(factor))
        return runpy.run_path(str(tmp_path / "kernels.py"), run_name="__main__")["times"]

    return load


def is_cached(kernel):
    kernel(1)
    return bool(kernel.stats.cache_hits)


def test_with_no_folder_for_a_cache_it_compiles(load, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").write_text("A file in a folder's place stops even root.")
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    assert load(2)(21) == 42
    assert not is_cached(load())


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_again(load, tmp_path, ending):
    assert load(2)(21) == 42
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[:40])
    assert load()(21) == 42
    assert is_cached(load())


def test_a_failed_write_does_not_bring_old_code_back(load, monkeypatch):
    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert load(2)(1) == 2
    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", full_disk)
    assert load(30)(1) == 30
    assert load()(1) == 30


NESTED_SUMS = """
import numpy as np
from seqrl_cli.networks.dense import Dense, initial_weights
rng, sizes = np.random.default_rng(0), [4, 64, 64, 1]
network = Dense(sizes, "relu", initial_weights(sizes, 8, rng), layer_norm=True)
x = rng.standard_normal((8, 4), np.float32)
print(network.input_gradient(x, network(x).copy()).tobytes())
"""


def test_a_first_run_rounds_as_one_from_the_cache_does(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first, second = (subprocess.check_output([sys.executable, "-c", NESTED_SUMS]) for _ in range(2))
    assert first == second
