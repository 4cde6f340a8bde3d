"""Writes the simulated trial that `simstudy example` hands out, into simstudy/example."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[1] / "simstudy" / "example"
N_STUDENTS, N_NEW = 600, 5
SKILLS = ["add", "simplify", "convert"]
Q_MATRIX = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 4 + [[1, 1, 0], [1, 0, 1], [0, 1, 1]])
ITEMS = [f"Q{number:02}" for number in range(1, len(Q_MATRIX) + 1)]
ABOUT = [
    "A simulated trial of a fractions course: no real student is in it.",
    "Items follow DINA, with guess and slip between 0.08 and 0.22.",
    "Attributes follow latent growth with shared effects: intercepts 0.3, -0.5, -1; growth 0.6;",
    "intercept SD 1.5; growth SD 0.5; residual SD 1. Tutoring adds 1 to growth.",
    "Blank cells are unanswered items. q.csv has one wrong entry: Q04 does not need 'convert'.",
]


def simulate(rng: np.random.Generator, tutored: np.ndarray) -> np.ndarray:
    """(occasions, students, items)."""
    guess, slip = rng.uniform(0.08, 0.22, (2, len(ITEMS)))
    level, rate = rng.standard_normal((2, len(tutored), 1))
    growth = 0.6 + 1.0 * tutored[:, None] + 0.5 * rate
    logits = np.array([[0.3, -0.5, -1] + 1.5 * level + time * growth for time in (0, 1)])
    mastered = logits + rng.standard_normal(logits.shape) > rng.logistic(size=logits.shape)
    correct = np.where(~mastered @ Q_MATRIX.T == 0, 1 - slip, guess)
    return np.where(rng.random(correct.shape) < 0.02, np.nan, rng.random(correct.shape) < correct)


def main() -> None:
    rng = np.random.default_rng(0)
    tutored = rng.random(N_STUDENTS + N_NEW) < 0.5
    students = pd.DataFrame(
        {
            "id": [f"{number + 1:04}" for number in range(len(tutored))],
            "group": np.where(tutored, "tutored", "control"),
        }
    )
    pre, post = (students.join(pd.DataFrame(y, columns=ITEMS)) for y in simulate(rng, tutored))
    for name, table in ("pretest", pre), ("posttest", post):
        with pd.ExcelWriter(FOLDER / f"{name}.xlsx") as book:
            pd.Series(ABOUT).to_excel(book, sheet_name="README", header=False, index=False)
            table[:N_STUDENTS].to_excel(book, sheet_name="Responses", index=False)
    pre[N_STUDENTS:].to_csv(FOLDER / "new_students.csv", index=False, float_format="%.0f")
    q_matrix = pd.DataFrame(Q_MATRIX, pd.Index(ITEMS, name="item"), SKILLS)
    q_matrix.loc["Q04", "convert"] = 1
    q_matrix.to_csv(FOLDER / "q.csv")


if __name__ == "__main__":
    main()
