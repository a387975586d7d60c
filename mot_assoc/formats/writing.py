"""Tables for spreadsheets."""

import pandas as pd

from mot_assoc.files import PathLike, atomic_path


def write_csv(path: PathLike, rows: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = rows.select_dtypes(exclude="number")
    safe = {name: texts[name].replace(r"^(\s*[=+@-])", r"'\1", regex=True) for name in texts.columns}
    with atomic_path(path) as scratch:
        rows.assign(**safe).to_csv(scratch, index=False, lineterminator="\n")
