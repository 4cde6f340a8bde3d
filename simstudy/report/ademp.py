"""A study's methods in the order of Morris et al.: aims, data, estimands, methods, performance."""

import pyarrow as pa

from simstudy.study.folder import RunFolder


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def progress(folder: RunFolder, fits: pa.Table) -> str:
    """The size of the study, and how much of it is missing."""
    groups = fits.group_by(["condition", "model"]).aggregate([([], "count_all")]).to_pylist()
    stored = {(group["condition"], group["model"]): group["count_all"] for group in groups}
    missing = sum(
        max(entry["replications"] - stored.get((condition, model), 0), 0)
        for condition, entry in folder.design["conditions"].items()
        for model in entry["planned"]
    )
    sizes = [(len(folder.conditions), "condition"), (len(folder.models), "model")]
    text = ", ".join(counted(*size) for size in [*sizes, (fits.num_rows, "fit")])
    if folder.design["precision"]:
        return text if folder.provenance["sessions"][-1]["finished"] else f"{text}; unfinished"
    return f"{text}; unfinished, with {counted(missing, 'fit')} to go" if missing else text
