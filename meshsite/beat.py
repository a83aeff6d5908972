from celery import beat


class Scheduler(beat.Scheduler):
    """Keeps no file, and sleeps until a task is due. Celery's would spin for the last 10 ms."""

    def adjust(self, n: float, drift: float = 0) -> float:
        return n
