"""`make data`: fetch the public tables that download.toml pins, and reshape them into data/external."""

import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pooch
import rdata

from analysis import real
from analysis.harness.files import write

HOST = "https://raw.githubusercontent.com"
PINNED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def reviews(original: Path) -> pd.DataFrame:
    """The other columns describe the applicants, and are not kept."""
    return rdata.read_rda(original)["NIH"][["ID", *real.REVIEW, "Score"]]


def airport(*originals: Path) -> pd.DataFrame:
    """By the survey's dictionary, 0 is a blank, and 6 is "never used, or not applicable"."""
    years = [pd.read_csv(path, dtype=str).rename(columns={"Q7WALKWAY": "Q7WALKWAYS"}) for path in originals]
    answers = pd.concat(years).filter(regex="^Q7").rename(columns=lambda name: name[2:].lower())
    answers = answers.replace({"0": None, "6": real.NOT_APPLICABLE}).rename(columns={"all": "overall"})
    return answers[answers["overall"].isin(list("12345"))]


def seats(original: Path) -> pd.DataFrame:
    ratings = pd.read_csv(original).filter(regex="_rating$").dropna(subset="overall_rating")
    return ratings[[*ratings.columns.drop("overall_rating"), "overall_rating"]]


RESHAPE: dict[str, Callable[..., pd.DataFrame]] = {
    "reviews": reviews,
    "airport": airport,
    "trains": pd.read_csv,
    "seats": seats,
}


def fetch(folder: Path, host: str, pinned: Mapping[str, Sequence[Mapping[str, str]]]) -> Iterator[str]:
    """Write each table that `folder` lacks, and say of each original that can't be had where it goes."""
    for name, originals in pinned.items():
        if (table := folder / real.FILES[name]).is_file():
            continue
        found = []
        for pin in originals:
            address = "/".join([host, pin["repository"], pin["commit"], pin["path"]])
            path = folder / "originals" / Path(pin["path"]).name
            try:
                pooch.retrieve(address, f"sha256:{pin['sha256']}", path.name, path.parent)
            except OSError as error:
                cause = "It could not be downloaded" + (" again, and yours differs" if path.exists() else "")
                yield f"Save {address}\n  as {path}\n  {cause} ({type(error).__name__})."
            except ValueError:
                yield f"Save {address}\n  as {path}\n  The download's SHA-256 was not {pin['sha256']}."
            else:
                found.append(path)
        if len(found) == len(originals):
            write(table, RESHAPE[name](*found).to_csv(index=False, lineterminator="\n"))


def cars(folder: Path) -> None:
    table, original = folder / real.FILES["cars"], folder / "originals" / "car.data"
    if original.is_file() and not table.is_file():
        write(table, pd.read_csv(original, names=[*real.CAR_LEVELS, "class"]).to_csv(index=False))
    if not table.is_file():
        print(
            "The cars have no address that we could check. To have them too, get Car Evaluation from the UCI "
            f"Machine Learning Repository, save its car.data as {original}, and run `make data` again."
        )


def main(wanted: str, folder: Path = real.FOLDER, host: str = HOST) -> None:
    pooch.get_logger().setLevel("WARNING")
    faults = list(fetch(folder, host, PINNED if wanted == "all" else {wanted: PINNED[wanted]}))
    if wanted == "all":
        cars(folder)
    ready = [file for file in dict.fromkeys(real.FILES.values()) if (folder / file).is_file()]
    print(f"In {folder}: {', '.join(ready) or 'no table yet'}.")
    if faults:
        sys.exit("\n".join([*faults, "Then run this again. The stored results show without these files."]))


if __name__ == "__main__":
    main(sys.argv[1])
