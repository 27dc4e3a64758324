"""How busy the machine is that this process runs on."""

from pathlib import Path


def cpu_times() -> tuple[int, dict[str, float]]:
    """Its cores, and the seconds that they have worked and that a hypervisor took from them."""
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines() if line.startswith("cpu")]
    user, nice, system, _, _, irq, softirq, steal = (int(ticks) / 100 for ticks in rows[0][1:9])
    return len(rows) - 1, {"cpu": user + nice + system + irq + softirq, "steal": steal}
