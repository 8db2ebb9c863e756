import psutil
import pytest

from featsel_mlflow.tables.limits import free_memory


@pytest.mark.parametrize(
    ("listing", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/job", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_limit_counts_but_its_cache_does_not(tmp_path, listing, folder, limit, used):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"3:cpu:/other\n{listing}\n")
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    (group / "memory.stat").write_text(f"{used} 3000\nfile 5000\n")
    (group / limit).write_text("10000\n")
    assert free_memory(tmp_path) == 7000
    (group / limit).write_text("max\n")
    assert free_memory(tmp_path) == pytest.approx(psutil.virtual_memory().available, rel=0.5)
