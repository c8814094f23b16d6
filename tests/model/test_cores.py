import pytest

from moalign.model.cores import thread_settings


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "250000 100000\n"}, "3"),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "9000000 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, "1"),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_thread_pools_keep_to_the_containers_quota(tmp_path, monkeypatch, files, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert thread_settings({}, tmp_path).get("OMP_NUM_THREADS") == threads
    assert "OMP_NUM_THREADS" not in thread_settings({"OMP_NUM_THREADS": "8"}, tmp_path)


def test_waiting_threads_give_up_their_core_unless_the_user_says_otherwise(tmp_path):
    assert thread_settings({}, tmp_path)["OMP_WAIT_POLICY"] == "PASSIVE"
    assert "OMP_WAIT_POLICY" not in thread_settings({"OMP_WAIT_POLICY": "ACTIVE"}, tmp_path)
