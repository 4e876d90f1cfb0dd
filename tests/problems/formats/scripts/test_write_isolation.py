import subprocess
import sys
from pathlib import Path

import numpy  # noqa: F401 (a script must also be isolated from a NumPy that is already loaded)
import pytest

from crosscount.problems.formats.scripts import write_isolation
from crosscount.problems.formats.scripts.write_isolation import isolate_writes

IMPORTS = "import atexit, bz2, logging, os, shutil, sqlite3, subprocess, tempfile\nfrom pathlib import Path\n"
SCRIPTS = [
    "open('plan.csv', 'w').close(); assert Path('plan.csv').read_text() == ''",
    "with open('plan.csv', 'a') as file: file.write('!')\nassert open('plan.csv').read() == 'plan!'",
    "Path('link').write_text('new'); assert Path('plan.csv').resolve().read_text() == 'new'",
    "os.remove('plan.csv'); assert sorted(os.listdir()) == ['link', 'output']",
    "os.rename('output', 'old'); assert [str(p) for p in Path().rglob('*.txt')] == ['old/day.txt']",
    "shutil.rmtree('output'); os.makedirs('output/a/b'); assert os.listdir('output') == ['a']",
    "os.mkdir('new'); os.chdir('new'); shutil.copy2('../plan.csv', '.'); assert os.listdir() == ['plan.csv']",
    "shutil.copytree('output', 'copy'); shutil.move('plan.csv', 'copy'); assert len(os.listdir('copy')) == 2",
    "os.symlink(os.path.abspath('output'), 'latest'); Path('latest/day.txt').write_text('new')",
    "import numpy; numpy.savetxt('plan.csv', [4, 5]); assert numpy.loadtxt('plan.csv').sum() == 9",
    "logging.FileHandler('plan.csv', 'w').close(); bz2.open('output/day.txt', 'w').close()",
    "sqlite3.connect('new.db').execute('create table t(x)'); sqlite3.connect('new.db').execute('select * from t')",
    "with tempfile.NamedTemporaryFile(dir='.', delete=False) as file: pass\nos.replace(file.name, 'plan.csv')",
    "from ortools.sat.python import cp_model; assert cp_model.CpModel().export_to_file('plan.csv')",
]


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture(autouse=True)
def user_directory(tmp_path, monkeypatch):
    directory = tmp_path / "user"
    (directory / "output").mkdir(parents=True)
    (directory / "output/day.txt").write_text("day")
    (directory / "plan.csv").write_text("plan")
    (directory / "link").symlink_to("plan.csv")
    monkeypatch.chdir(directory)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    expected = read_tree(directory)
    yield
    assert read_tree(directory) == expected


@pytest.mark.parametrize("script", SCRIPTS)
def test_script_reads_its_own_writes_and_changes_no_file(script):
    with isolate_writes():
        exec(IMPORTS + script, {})


def test_a_module_proxy_in_sys_modules_is_skipped(monkeypatch):
    class ModuleProxy:
        __class__ = type(sys)  # as a cffi library does

    monkeypatch.setitem(sys.modules, "module_proxy", ModuleProxy())
    with isolate_writes():
        Path("plan.csv").write_text("new")


def test_subprocess_is_refused_without_landlock():
    with isolate_writes(), pytest.raises(PermissionError, match="Landlock"):
        subprocess.run("echo new > plan.csv", shell=True)


@pytest.mark.integration
def test_disposable_process_isolates_subprocesses_c_code_and_exit_handlers():
    script = f"""{IMPORTS}
import ctypes, runpy
module = runpy.run_path({write_isolation.__file__!r})
module["declare_process_disposable"]()
for _ in range(2):
    with module["isolate_writes"]():
        if not module["_State"].has_landlock:
            raise SystemExit(77)
        subprocess.run("echo new >> plan.csv; rm -r output", shell=True, check=True)
        assert open("plan.csv").read() == "plannew\\n"
        assert os.system("echo new > {Path("plan.csv").absolute()}")
        assert not ctypes.CDLL(None).fopen(b"plan.csv", b"w")
        atexit.register(os.remove, "plan.csv")
open("plan.csv", "w").close()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    if result.returncode == 77:
        pytest.skip("the kernel has no Landlock")
    assert result.returncode == 0, result.stderr
