import pytest

from crosscount.solvers import sources


def test_hashing_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="moved_package"):
        sources.hash_files([tmp_path / "moved_package"])
