"""CSV files, and the settings that a run's folder keeps."""

import csv

import pandas as pd
import pytest

from cardenvs import RunFolderError
from cardenvs.core.csv_files import read_csv, write_csv
from cardenvs.core.run_folders import run_folder


@pytest.mark.parametrize("start", "=+-@\t\r\n")
def test_no_name_becomes_a_formula_and_each_is_read_back(start, tmp_path):
    frame = pd.DataFrame({"agent": [name := f"{start}SUM(A1)", "plain"], "points": [-1, 2]})
    write_csv(path := tmp_path / "table.csv", frame)
    with path.open(newline="") as file:
        assert [*csv.reader(file)][1:] == [[f"'{name}", "-1"], ["plain", "2"]]
    assert read_csv(path, ["agent"]).to_dict() == frame.to_dict()


def test_a_setting_that_one_side_lacks_counts_as_switched_off(tmp_path):
    def run(folder, **settings):
        with run_folder(tmp_path / folder, {"format": "a run"} | settings, {}):
            pass

    run("older"), run("older", luck=False)
    with pytest.raises(RunFolderError, match="luck was null and is now true"):
        run("older", luck=True)
    run("newer", luck=True)
    with pytest.raises(RunFolderError, match="luck was true and is now null"):
        run("newer")
