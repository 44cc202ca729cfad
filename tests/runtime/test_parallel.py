"""When worker processes start."""

from zhtk.runtime import parallel


def test_a_command_that_waits_starts_no_processes(monkeypatch):
    clock = {"wall": 0.0, "used": 0.0}
    monkeypatch.setattr("time.perf_counter", lambda: clock["wall"])
    monkeypatch.setattr("time.process_time", lambda: clock["used"])
    load = parallel._LoadMeter()
    clock.update(wall=5, used=2)
    assert not load.fills_a_core()
    clock.update(wall=10, used=7)
    assert load.fills_a_core()
