import os
from unittest import mock

import hypothesis
import pytest
from typer.testing import CliRunner

# As the command does. Idle threads would spin, and take the processor from the other tests.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

pytest.register_assert_rewrite("seqrl_cli.testing")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

TINY_DQN = """\
trainer: dqn
env:
  id: CartPole-v1
model:
  hidden: [8]
train:
  steps: 600
  warmup: 100
validation:
  every: 200
  episodes: 1
eval:
  episodes: 2
"""


@pytest.fixture(autouse=True)
def own_environment():
    """Commands set variables for their child processes, and here they run in the tests' own."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, but for tiny.yaml."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.yaml").write_text(TINY_DQN)
    return tmp_path


@pytest.fixture
def seqrl(here):
    """Run a command in this process, and check its exit status."""
    from seqrl_cli.commands import app

    def call(*words, status=0, input=None):
        result = CliRunner().invoke(app, list(map(str, words)), input, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return call
