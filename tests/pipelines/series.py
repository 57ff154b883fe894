"""The public time series, from the Numenta Anomaly Benchmark."""

from pathlib import Path

from harness import Flow

SERIES = [
    "ambient_temperature_system_failure",
    "ec2_cpu_utilization_5f5533",
    "ec2_request_latency_system_failure",
    "machine_temperature_system_failure",
    "nyc_taxi",
    "speed_t4013",
    "Twitter_volume_AAPL",
]
STEPS_BACK = "machine_temperature_system_failure"
# Rows that show what is odd about a series, for where the whole would take too long.
ODD_ROWS = {STEPS_BACK: 10149, "ec2_request_latency_system_failure": 556, "speed_t4013": 893}


def series_source(flow: Flow, data: Path, name: str, batch_rows: int) -> str:
    """Writes series.csv. In buffers of 1 and 7, the emulator gets only the 30 buffers about the series' oddest row."""
    header, *lines = (data / "nab" / f"{name}.csv").read_text().splitlines()
    if flow.is_emulated and batch_rows < 1000:
        middle, reach = ODD_ROWS.get(name, 1000), 15 * batch_rows
        lines = lines[middle - reach : middle + reach]
    flow.write("series.csv", "\n".join([header, *lines]))
    return f'flowfilesrc location=series.csv types="value:f64" batch-rows={batch_rows}'
