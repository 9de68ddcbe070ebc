"""The limits on memory and threads follow the control groups that the process is in."""

import pytest
from tanoak.backend import state
from tanoak.backend.control_groups import group_core_limit, group_memory_limit

UNLIMITED = 9223372036854771712

MACHINES = {
    "version 2, in a container": {"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": 500},
    "version 2, capped by an outer group": {
        "proc/self/cgroup": "0::/jobs/job_7/step",
        "sys/fs/cgroup/jobs/job_7/step/memory.max": "max",
        "sys/fs/cgroup/jobs/job_7/memory.max": 500,
        "sys/fs/cgroup/jobs/job_8/memory.max": 100,
        "sys/fs/cgroup/jobs/memory.max": 900,
    },
    "version 1, nested": {
        "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/jobs/job_7\n0::/",
        "sys/fs/cgroup/memory/other/memory.limit_in_bytes": 100,
        "sys/fs/cgroup/memory/jobs/job_7/memory.limit_in_bytes": 500,
        "sys/fs/cgroup/memory/memory.limit_in_bytes": UNLIMITED,
    },
    "version 1, inside a container's group, mounted elsewhere": {
        "proc/self/cgroup": "4:memory:/box/7/inner",
        "proc/self/mountinfo": r"9 8 0:3 /box/7 /my\040groups ro master:1 - cgroup none rw,memory",
        "my groups/inner/memory.limit_in_bytes": 500,
    },
    "version 1, capped by a group that is out of sight": {
        "proc/self/cgroup": "4:memory:/pods/pod/box",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": UNLIMITED,
        "sys/fs/cgroup/memory/memory.stat": "cache 3\nhierarchical_memory_limit 500",
    },
}


@pytest.mark.parametrize("machine", MACHINES)
def test_the_tightest_group_gives_the_limit(tmp_path, machine):
    for name, text in MACHINES[machine].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert group_memory_limit(tmp_path) == 500


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/a/b",
            "cgroup/a/b/cpu.max": "max 100000",
            "cgroup/a/cpu.max": "250000 100000",
        },
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/",
            "cgroup/cpu/cpu.cfs_quota_us": "150",
            "cgroup/cpu/cpu.cfs_period_us": "50",
        },
    ],
)
def test_a_quota_of_cpu_time_is_rounded_up_to_cores(tmp_path, files):
    for name, text in files.items():
        file = tmp_path / ("" if name.startswith("proc") else "sys/fs") / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    assert group_core_limit(tmp_path) == 3


def test_a_machine_may_have_no_groups(tmp_path):
    assert group_core_limit(tmp_path) is None
    assert group_memory_limit(tmp_path) is None


def test_a_call_may_take_half_of_the_limit(monkeypatch):
    monkeypatch.delenv("TANOAK_MEMORY_LIMIT", raising=False)
    monkeypatch.setattr(state, "_memory_limit", None)
    monkeypatch.setattr(state, "group_memory_limit", lambda: 1 << 20)
    assert state.State().memory_limit == 1 << 19
