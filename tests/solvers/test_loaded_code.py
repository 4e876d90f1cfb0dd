import subprocess
import sys
from types import ModuleType

import pytest

from crosscount.solvers import loaded_code


@pytest.mark.integration
def test_the_libraries_of_python_are_not_searched_for_references():
    """Following their references would read a whole installation, which takes seconds."""
    code = """if True:
        from crosscount.solvers import loaded_code
        tracker = loaded_code.LoadedCode()
        import decimal, sqlite3, ssl
        assert loaded_code.collect_referenced_files
        loaded_code.collect_referenced_files = None
        tracker.compute_hashes()"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("path", ["plugin.zip/module.py", "site-packages/deleted.py"])
def test_a_loaded_module_without_a_file_is_no_error(path, tmp_path, monkeypatch):
    tracker, module = loaded_code.LoadedCode(), ModuleType("without_file")
    module.__file__ = str(tmp_path / path)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert module.__name__ in tracker.compute_hashes()
