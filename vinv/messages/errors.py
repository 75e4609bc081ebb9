NO_SERVICE = "Found no service to start"  # how that problem begins, for those who can do without


class VinvError(Exception):
    """Something the user can act on. Shown without a traceback, with exit code 2."""

    def __init__(self, problem: str, next_step: str = "") -> None:
        super().__init__(problem, next_step)
        self.problem = problem
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.problem}\n{self.next_step}".rstrip()
