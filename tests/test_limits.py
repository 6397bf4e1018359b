"""The memory check, inside control groups that are laid out as Linux lays them out."""

import psutil
import pytest

from stel_nbs.limits import free_memory

MB = 10**6


def system(root, memberships, files):
    for name, text in {"proc/self/cgroup": memberships, **files}.items():
        path = root / name if name.startswith("proc") else root / "sys/fs/cgroup" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return root


def version_2(folder, limit, used, cached=0):
    counters = f"anon 1\nactive_file {cached // 4}\ninactive_file {3 * cached // 4}"
    return {f"{folder}memory.max": limit, f"{folder}memory.current": used, f"{folder}memory.stat": counters}


VERSION_1 = {
    "memory/memory.limit_in_bytes": 90 * MB,
    "memory/memory.usage_in_bytes": 80 * MB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {20 * MB}\ntotal_active_file 0",
}


@pytest.mark.parametrize(
    ("memberships", "files", "free"),
    [
        ("0::/", version_2("", 100 * MB, 30 * MB), 70),
        ("0::/", version_2("", 100 * MB, 100 * MB, cached=60 * MB), 60),
        ("0::/job/step", version_2("job/", 50 * MB, 10 * MB) | version_2("job/step/", "max", MB), 40),
        ("5:cpu:/\n4:memory:/docker/a:b\n0::/", VERSION_1, 30),
        ("0::/", {"memory.max": 20 * MB}, 20),
    ],
    ids=[
        "a container",
        "full of cached files",
        "a limit on the whole job",
        "version 1, seen from inside",
        "no counters",
    ],
)
def test_a_limit_is_respected(tmp_path, memberships, files, free):
    assert free_memory(system(tmp_path, memberships, files)) == free * MB


def test_without_a_limit_the_machine_decides(tmp_path):
    unlimited = system(tmp_path / "linux", "0::/", version_2("", "max", MB))
    for root in (unlimited, tmp_path / "another system"):
        assert free_memory(root) == pytest.approx(psutil.virtual_memory().available, rel=0.5)
