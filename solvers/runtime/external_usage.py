"""CPU time and memory of searches in a server process, which `getrusage` omits until that process exits."""

import threading


class ExternalUsage:
    def __init__(self) -> None:
        self.cpu_seconds = 0.0
        self.peak_memory = 0
        self._lock = threading.Lock()

    def record_search(self, cpu_seconds: float, peak_memory: int) -> None:
        """Add the `cpu_seconds` and the `peak_memory`, in bytes, of one finished search."""
        with self._lock:
            self.cpu_seconds += cpu_seconds
            self.peak_memory = max(self.peak_memory, peak_memory)


external_usage = ExternalUsage()
