"""How candidates did."""

from dataclasses import dataclass, field

Scores = float | dict[str, float]


@dataclass(eq=False)
class Trial:
    """One candidate on one split."""

    candidate: int
    split: int
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, Scores] = field(default_factory=dict)  # for "test", and perhaps "train"
    concerns: list[Warning] = field(default_factory=list)
    error: Exception | None = None
