import pytest
from captures import capture

from usseg.cli import main


@pytest.fixture(scope="session")
def healthy():
    signal = capture(pings=8)
    signal.flags.writeable = False
    return signal


@pytest.fixture
def cli(capsys):
    """Runs `usseg`, checks its status, and returns what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        returned = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert returned == status, printed
        assert status != 2 or printed.err.count("\n") == 1
        return printed

    return run
