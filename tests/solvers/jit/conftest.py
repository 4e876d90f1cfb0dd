import os
import subprocess
import sys

import pytest


@pytest.fixture
def run_python():
    def run_script(script, **environment):
        """Run `script` in a new interpreter with `environment` added, and return the tokens of its output."""
        process = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment
        )
        assert process.returncode == 0, process.stderr
        return process.stdout.split()

    return run_script
