"""Tables for spreadsheets."""

import pandas as pd

from mot_assoc.files import PathLike, atomic_path


def write_csv(path: PathLike, rows: pd.DataFrame, header: bool = True) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = rows.select_dtypes(exclude="number")
    rows = rows.copy(deep=False)
    for name in texts.columns:
        rows[name] = texts[name].replace(r"^(\s*[=+@-])", r"'\1", regex=True)
    with atomic_path(path) as scratch:
        rows.to_csv(scratch, index=False, header=header, lineterminator="\n")
