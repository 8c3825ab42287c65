"""`aggfit predict` reads a new table as the fit read its own."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RELEASE = Path(__file__).parents[1] / "promises" / "releases" / "a10db5b"


@pytest.fixture(scope="module")
def flats():
    rng = np.random.default_rng(0)
    light, side = rng.integers(0, 3, (2, 45))
    rent = rng.integers(500, 990, 45) + 0.5
    columns = {
        "rent": np.where(np.arange(45) < 3, -99, rent),
        "light": np.array(["poor", "fair", "good"])[light],
        "side": np.array(["north", "south west", "east"])[side],
        "y": 9 + light + np.array([0, 2, 0.5])[side] - rent / 100,
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def run(fitted, flats):
    return fitted(flats, "--target", "y")


def test_the_fits_own_table_gets_the_fits_columns(run, predicted):
    expected = run.predictions.drop(columns=["held_out_prediction", "fold"])
    pd.testing.assert_frame_equal(predicted(run.folder, run.path), expected)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_another_spelling_order_and_format(run, flats, predicted, tmp_path, suffix):
    typed = flats.assign(
        light=flats["light"].str.upper(), side=flats["side"].str.title().str.replace(" ", "  ")
    )
    typed = typed[["side", "light", "rent"]].rename(columns={"rent": " RENT"})
    path = tmp_path / f"typed.{suffix}"
    typed.to_excel(path, index=False) if suffix == "xlsx" else typed.to_csv(
        path, index=False, sep=";", decimal=","
    )
    np.testing.assert_allclose(predicted(run.folder, path)["prediction"], run.predictions["prediction"])


def test_what_cannot_be_scored_is_named_and_its_row_is_kept(run, predicted, capsys):
    rows = [
        [700, "good", "east"],
        ["tbd", "good", "east"],
        [700, "dazzling", "east"],
        [700, "good", "up"],
        [7000, "good", "east"],
        [9999, "Don't know", "east"],
    ]
    written = predicted(run.folder, pd.DataFrame(rows, columns=["rent", "light", "side"]))
    assert written["prediction"].notna().tolist() == [True, False, False, True, True, True]
    assert written["prediction"][0] == pytest.approx(run.model.predict([rows[0]])[0])
    assert written["prediction"][5] == pytest.approx(run.model.predict([[None, None, "east"]])[0])
    notes = [
        "'tbd' is not a number",
        "'dazzling' is none of",
        "'up' is new",
        "far outside",
        "9999 is read as a gap",
    ]
    assert all(text in note for text, note in zip(notes, written["note"][1:], strict=True))
    assert "2 of 6 rows have no prediction" in capsys.readouterr().err


def test_words_stay_words_where_they_look_like_numbers(fitted, predicted, table):
    hotels = table.assign(
        a=["1 star", "2 stars", "3 stars", "4 stars"] * 10, y=table["y"] + [0, 40, 80, 120] * 10
    )
    run = fitted(hotels, "--target=y", "--max-order=1", tested=False)
    np.testing.assert_allclose(
        predicted(run.folder, hotels[1:4])["prediction"], run.predictions["prediction"][1:4]
    )


def test_a_lacking_column_is_named(run, flats, predicted):
    with pytest.raises(ValueError, match="has no column rent"):
        predicted(run.folder, flats.drop(columns="rent"))


def test_decimals_that_were_taken_for_lists_get_their_flag(run, flats, predicted, tmp_path):
    flats[:3].assign(rent=["7,5", "8,2", "9,1"], y=1).to_excel(tmp_path / "new.xlsx", index=False)
    with pytest.raises(ValueError, match=r"'rent' must hold numbers.*--decimal ,"):
        predicted(run.folder, tmp_path / "new.xlsx")


def test_a_lone_model_keeps_its_units_and_its_gap_codes(run, flats, predicted, tmp_path):
    shutil.copy(run.folder / "model.json", tmp_path)
    np.testing.assert_allclose(predicted(tmp_path, flats)["prediction"], run.predictions["prediction"])
    np.testing.assert_allclose(run.model.predict(flats), run.predictions["prediction"])


@pytest.mark.parametrize("flags", [["--ignore=version"], []], ids=["ignored", "taken for criteria"])
def test_columns_that_are_carried_along_stay_as_typed(fitted, predicted, table, tmp_path, flags):
    carried = {"phone": "+491512345", "version": ["1.10", "1.1", "2.0", "+3"] * 10, "loss": "-3.50"}
    carried["remark"] = "n/a"
    run = fitted(table.assign(**carried), "--target=y", "--max-order=1", *flags, tested=False)
    predicted(run.folder, run.path)
    for path in (run.folder / "predictions.csv", tmp_path / "out.csv"):
        written = pd.read_csv(path, dtype=str, keep_default_na=False)
        assert written[list(carried)].to_dict("list") == table.assign(**carried)[list(carried)].to_dict(
            "list"
        )


def test_the_fits_format_is_used_where_it_suits(fitted, predicted, tmp_path):
    rows = [(1000 + 97 * k % 900, k % 7) for k in range(20)]
    lines = [f"{price / 1000:.3f};{size};{size - price // 100}" for price, size in rows]
    (tmp_path / "german.csv").write_text("\n".join(["price;size;y", *lines]))
    run = fitted(
        tmp_path / "german.csv", "--target=y", "--decimal=,", "--separator=;", "--max-order=1", tested=False
    )
    plain = pd.DataFrame(rows, columns=["price", "size"])
    for table in (run.path, plain):
        np.testing.assert_allclose(predicted(run.folder, table)["prediction"], run.predictions["prediction"])


def test_questions_are_ranked_one_by_one(fitted, predicted):
    columns = ["price1", "time1", "price2", "time2"]
    asked = pd.DataFrame(np.random.default_rng(0).random((40, 4)), columns=columns)
    answers = np.where(asked @ [2, 1, -2, -1] < 0, 1, 2)
    run = fitted(asked.assign(choice=answers), "--target", "choice")
    written = predicted(run.folder, asked[columns[::-1]])
    first, second = (run.model(asked.iloc[:, side].to_numpy()) for side in ([0, 1], [2, 3]))
    assert (
        written.query("predicted_rank == 1")["alternative"].tolist()
        == np.where(first > second, 1, 2).tolist()
    )
    assert len(predicted(run.folder, pd.DataFrame({"time": [0.1, 0.2], "price": [0.3, 0.4]}))) == 2


@pytest.mark.parametrize("folder", ["fit_mean", "fit_regressor"])
def test_a_folder_of_the_first_release(predicted, folder):
    """The mean's table has -99 for a gap, which only its summary.json tells."""
    expected = pd.read_csv(RELEASE / folder / "predictions.csv").drop(columns="held_out_prediction")
    written = predicted(RELEASE / folder, expected.drop(columns=["prediction", "predicted_rank"]))
    pd.testing.assert_frame_equal(written.drop(columns="score"), expected, rtol=1e-12)
