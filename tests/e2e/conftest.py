"""Lets the tests import the perf package and send signals, and explains the harness's failures."""

import signal
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
pytest.register_assert_rewrite("harness")

# Under nohup or in the background these are ignored, and Heddle would inherit and honour that.
# A handler ignores them here just the same, but is not inherited.
for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
