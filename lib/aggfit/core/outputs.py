"""What turns a model's score into a prediction: a line to the target's units, or classes."""

import math
import operator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from aggfit.core import saved
from aggfit.core.arrays import Floats
from aggfit.core.inputs import finite_array, listed


@dataclass(frozen=True)
class Line:
    """The prediction intercept + scale × score."""

    intercept: float
    scale: float

    def __post_init__(self) -> None:
        for name in ("intercept", "scale"):
            object.__setattr__(self, name, float(finite_array(getattr(self, name), name)))

    def predict(self, scores: ArrayLike) -> Floats:
        """Each score in the target's units."""
        return self.intercept + self.scale * np.asarray(scores, dtype=float)

    def describe(self) -> str:
        return (
            f"prediction = {self.intercept:.4g} {'−' if self.scale < 0 else '+'} {abs(self.scale):.4g}·score"
        )

    def fields(self) -> saved.Fields:
        return {"kind": "line", "intercept": self.intercept, "scale": self.scale}

    @classmethod
    def from_fields(cls, fields: saved.Fields) -> Self:
        saved.require_fields(fields, "intercept", "scale", owner="'output'")
        return cls(*(saved.as_number(fields[name], name) for name in ("intercept", "scale")))


_INTEGER_TYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_LABEL_TYPES = ("bool", "str", "object", "float16", "float32", "float64", *_INTEGER_TYPES)


@dataclass(frozen=True, eq=False)
class Classes:
    """Ordered classes, with P(class > k) = expit(sharpness · (score − cuts[k])).

    `labels` go from worst to best. `thresholds` are the scores past which the predicted class is the next.
    There is one cut and one threshold between each two classes. `columns` are the labels' places in the
    order of `predict_proba`, by default worst first.
    """

    labels: np.ndarray
    cuts: Floats
    sharpness: float
    thresholds: Floats
    columns: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        labels = np.array(self.labels)
        if labels.ndim != 1 or not len(labels) or len(set(labels.tolist())) < len(labels):
            raise ValueError(f"labels must list each class once, worst first, not {self.labels!r}.")
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "columns", tuple(self.columns) or tuple(range(len(labels))))
        if sorted(self.columns) != list(range(len(labels))):
            raise ValueError(f"columns must list each label's place once, not {self.columns!r}.")
        for name in ("cuts", "thresholds"):
            scores = finite_array(getattr(self, name), name, len(labels) - 1)
            if (np.diff(scores) < 0).any():
                raise ValueError(f"{name} must never fall, but are {listed(scores.tolist())}.")
            object.__setattr__(self, name, scores)
        object.__setattr__(self, "sharpness", float(finite_array(self.sharpness, "sharpness")))
        if self.sharpness < 0:
            raise ValueError(f"sharpness must be 0 or more, not {self.sharpness}.")

    def predict(self, scores: ArrayLike) -> np.ndarray:
        """Each score's label. A score exactly on a threshold gets the lower class."""
        return self.labels[np.searchsorted(self.thresholds, np.asarray(scores, dtype=float))]

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `probabilities`."""
        return self.labels[list(self.columns)]

    def probabilities(self, scores: ArrayLike) -> Floats:
        """A row for each score, and a column for each of `classes`."""
        column = np.asarray(scores, dtype=float).reshape(-1, 1)
        above = expit(self.sharpness * (column - self.cuts))
        at_least = np.hstack([np.ones_like(column), above])
        more_than = np.hstack([above, np.zeros_like(column)])
        return (at_least - more_than)[:, list(self.columns)]

    def describe(self) -> str:
        steps = [
            f"{label} above {score:.3g}"
            for label, score in zip(self.labels[1:], self.thresholds, strict=True)
        ]
        return f"Predicted class, by score: {', then '.join([str(self.labels[0]), *steps])}."


Output = Line | Classes


def output_fields(output: Output | None) -> saved.Fields | None:
    if output is None:
        return None
    if isinstance(output, Line):
        return output.fields()
    labels = [label.item() if isinstance(label, np.generic) else label for label in output.labels]
    label_type = "str" if output.labels.dtype.kind in "UT" else output.labels.dtype.name
    if label_type not in _LABEL_TYPES or not all(map(_is_plain, labels)):
        raise ValueError(f"The classes {listed(labels)} can't be saved. Use numbers, booleans or text.")
    return {
        "kind": "classes",
        "labels": labels,
        "label_type": label_type,
        "cuts": output.cuts.tolist(),
        "sharpness": output.sharpness,
        "thresholds": output.thresholds.tolist(),
        "columns": list(output.columns),
    }


def output_from_fields(fields: saved.Fields | None) -> Output | None:
    """The output that `output_fields` wrote."""
    if fields is None:
        return None
    saved.require_fields(fields, "kind", owner="'output'")
    if fields["kind"] == "line":
        return Line.from_fields(fields)
    saved.require(fields["kind"] == "classes", "the 'kind' of 'output' must be 'line' or 'classes'")
    saved.require_fields(fields, "labels", "label_type", "cuts", "sharpness", "thresholds", owner="'output'")
    labels = _saved_labels(saved.as_list(fields["labels"], "labels"), fields["label_type"])
    return Classes(
        labels,
        saved.as_numbers(fields["cuts"], "cuts", len(labels) - 1),
        saved.as_number(fields["sharpness"], "sharpness"),
        saved.as_numbers(fields["thresholds"], "thresholds", len(labels) - 1),
        tuple(map(operator.index, saved.as_list(fields.get("columns", []), "columns"))),
    )


def _is_plain(label: object) -> bool:
    """Whether JSON holds this label as it is."""
    return isinstance(label, str | int) or (isinstance(label, float) and math.isfinite(label))


def _saved_labels(labels: list[object], label_type: str) -> np.ndarray:
    saved.require(label_type in _LABEL_TYPES, f"{label_type!r} is not a 'label_type'")
    plain = all(map(_is_plain, labels))
    saved.require(plain and bool(labels), "'labels' must hold numbers, booleans or text")
    mismatch = f"'labels' are not of the type {label_type!r}"
    try:
        array = np.array(labels, dtype=label_type)
    except (ValueError, OverflowError):
        raise ValueError(mismatch) from None
    saved.require(array.tolist() == labels, mismatch)
    return array
