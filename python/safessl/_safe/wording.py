"""What a report says, in the order in which its reader needs it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .estimate import COVERAGE, Estimate
from .page import Block, Grid, Heading, Item

if TYPE_CHECKING:
    from .report import SafetyReport

_MOST_ROWS = 20  # of a table
_MOST_NAMED = 5  # in a sentence
_LONGEST_NAME = 40


def lay_out(report: SafetyReport) -> list[Block]:
    of = "" if report.pos_label is None else f" of {report.pos_label!r}"
    title = (
        f"{report.estimator} for {report.measure}{of}: {report.n_labeled:,} labeled and "
        f"{report.n_unlabeled:,} unlabeled rows"
    )
    blocks: list[Block] = [Heading(title), *_summary(report)]
    for heading, section in [
        ("Classes", _classes(report)),
        ("What to look at", _warnings(report)),
        ("How the columns were read", _columns(report)),
        ("Details of the fit", _details(report)),
    ]:
        if section:
            blocks += [Heading(heading), *section]
    return blocks


def guarantee(report: SafetyReport) -> str:
    if report.fell_back:
        reason = "No change was safe under every allowed weighting of the candidates"
        if not report.candidates:
            reason = "There are no " + ("candidates" if report.n_unlabeled else "unlabeled rows")
        return f"{reason}, so the model fell back to the baseline."
    caps = [each.cap for each in report.candidates]
    if all(cap >= 1 for cap in caps):
        truth = "one candidate's labels, or any mixture of them"
    elif sum(caps) <= 1 + 1e-9:
        truth = "the mixture of the candidates' labels with these weights"
    else:
        truth = "a mixture of the candidates' labels with weights within the caps"
    cost = f", counting a wrong change {report.penalty:g} times" if report.penalty != 1 else ""
    return (
        f"The changes were chosen so that, if the truth were {truth}, they would gain at least "
        f"{100 * report.worst_case_gain:+z.2f} points of {report.measure}{cost}. That is neither a "
        "promise nor an estimate: the gain on the true labels is often lower, and can be negative."
    )


def _summary(report: SafetyReport) -> list[Block]:
    if not report.n_unlabeled:
        return ["With no unlabeled rows there is no accuracy on them to estimate."]
    if report.accuracy is None or report.gain is None:
        return ["This report has no estimate of the accuracy or the gain. An Audit measures both."]
    rows = [("on the unlabeled rows", "estimate", f"{COVERAGE:.0%} interval")]
    rows.append(("accuracy", *_cells(report.accuracy, ".1%")))
    rows.append(("gain over the baseline", *_cells(report.gain, "+z.1%")))
    if report.measure != "accuracy" and report.score and report.score_gain:
        rows.append((report.measure, *_cells(report.score, ".1%")))
        rows.append((f"gain in {report.measure}", *_cells(report.score_gain, "+z.1%")))
    commonest = max(report.classes, key=lambda each: each.share, default=None)
    if commonest is not None:
        guess = f"accuracy of always guessing {_quoted(commonest.label)}"
        rows.append((guess, f"{commonest.share:.1%}", ""))
    if report.representative is False:
        caveat = (
            f"The labeled rows do not look like a random draw: {report.bias}. The estimates "
            "allow for that, and may still be off. An Audit measures accuracy and gain on fresh "
            "labels."
        )
    elif all(each.n_labels < 2 for each in report.classes):
        caveat = "With one label a class none can be held out, so nothing checks these figures."
    else:
        caveat = "These take the labeled rows for a random draw. An Audit needs no such assumption."
    return [Grid(rows), caveat]


def _classes(report: SafetyReport) -> list[Block]:
    shown, remarks = list(report.classes), list[Block]()
    has_recall = any(each.recall for each in shown)
    if len(shown) > _MOST_ROWS:
        shown.sort(key=lambda each: each.recall.value if each.recall else -each.share)
        shown, which = shown[:_MOST_ROWS], "of least recall" if has_recall else "of largest share"
        remarks = [
            f"Those are the {len(shown)} {which}; report_.classes has all {len(report.classes):,}."
        ]
    rows = [("class", "labels", "share", "recall", f"{COVERAGE:.0%} interval")]
    for each in shown:
        recall = _cells(each.recall, ".0%") if each.recall else ("-", "-")
        rows.append((_short(each.label), f"{each.n_labels:,}", f"{each.share:.1%}", *recall))
    return [Grid([row if has_recall else row[:3] for row in rows]), *remarks] if shown else []


def _warnings(report: SafetyReport) -> list[Block]:
    points = []
    if report.suspects:
        named = [
            f"row {row} ({_quoted(given)}, looks like {_quoted(likelier)})"
            for row, given, likelier in report.suspects
        ]
        count = "1 label" if report.n_suspects == 1 else f"{report.n_suspects:,} labels"
        points.append(
            f"{count} may be wrong: {_some(named, report.n_suspects)}. suspects_ has the "
            "positions in X, the most doubtful first."
        )
    if report.foreign_share is not None:
        points.append(
            f"About {report.foreign_share:.0%} of the unlabeled rows are unlike the labeled ones, "
            "and may be of no known class. If so, the accuracy is lower than estimated. "
            "is_relevant(X) finds them."
        )
    if report.typos:
        named = [f"{_quoted(typo)} for {_quoted(meant)}" for typo, meant in report.typos]
        points.append(f"A class with one label may be a typo: {_some(named, len(named))}.")
    typos = dict(report.typos)
    lone = [each.label for each in report.classes if each.n_labels == 1 and each.label not in typos]
    if lone and report.accuracy is not None:
        named = list(map(_quoted, lone))
        points.append(f"A class with one label cannot be checked: {_some(named, len(named))}.")
    points += [f"Left out {name}: {reason}" for name, reason in report.failures.items()]
    return list(map(Item, points))


def _columns(report: SafetyReport) -> list[Block]:
    shown, remarks = list(report.columns), list[Block]()
    if len(shown) > _MOST_ROWS:
        # What was lost in reading matters most: whole columns, and then cells.
        shown.sort(key=lambda each: (each.kind != "left out", "read as" not in each.note))
        kinds = [each.kind for each in shown[_MOST_ROWS:]]
        rest = ", ".join(f"{kind} {kinds.count(kind):,}" for kind in dict.fromkeys(kinds))
        shown = shown[:_MOST_ROWS]
        remarks = [f"And {len(kinds):,} more ({rest}); report_.columns has them all."]
    alike: dict[tuple[str, str], list[str]] = {}
    for each in shown:
        alike.setdefault((each.kind, each.note), []).append(_short(each.name))
    points = [
        Item(f"{', '.join(names)}: {kind}" + (f" ({note})" if note else ""))
        for (kind, note), names in alike.items()
    ]
    return [*points, *remarks]


def _details(report: SafetyReport) -> list[Block]:
    blocks: list[Block] = []
    if not report.fell_back:
        largest = sorted(report.changes.items(), key=lambda item: -item[1])
        parts = [
            f"{count:,} from {_short(old)} to {_short(new)}"
            for (old, new), count in largest[:_MOST_NAMED]
        ]
        if rest := sum(count for _, count in largest[_MOST_NAMED:]):
            parts.append(f"{rest:,} others")
        blocks.append(
            f"Changed {report.n_changed:,} of the baseline's {report.n_unlabeled:,} labels"
            + (f": {', '.join(parts)}." if parts else ".")
        )
    return [*blocks, *report.notes, *_members(report), guarantee(report)]


def _members(report: SafetyReport) -> list[Block]:
    """A line a candidate, without the columns that say nothing."""
    shown, remarks = list(report.candidates), list[Block]()
    if len(shown) > _MOST_ROWS:
        shown = sorted(shown, key=lambda each: -(each.evidence or each.weight))[:_MOST_ROWS]
        remarks = [f"Those count the most; report_.candidates has all {len(report.candidates):,}."]
    columns = [["candidate", *(_short(each.name) for each in shown)]]
    for title, attribute, style, plain in [
        ("held-out score", "held_out_score", ".1%", None),
        ("trust", "evidence", ".2f", None),
        ("cap", "cap", ".2f", 1),
        ("weight", "weight", ".2f", None),
        ("gain if it is right", "gain", "+z.1%", None),
    ]:
        values = [getattr(each, attribute) for each in shown]
        if any(value != plain for value in values):
            cells = ["-" if v is None or v != v else format(v, style) for v in values]
            columns.append([title, *cells])
    return [Grid(list(zip(*columns, strict=True))), *remarks] if shown else []


def _cells(estimate: Estimate, style: str) -> tuple[str, str]:
    return f"{estimate.value:{style}}", f"{estimate.low:{style}} to {estimate.high:{style}}"


def _short(name: Any) -> str:
    text = str(name)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."


def _quoted(label: Any) -> str:
    return f"'{_short(label)}'" if isinstance(label, str) else _short(label)


def _some(named: Sequence[str], count: int) -> str:
    shown = named[:_MOST_NAMED]
    return ", ".join(shown) + (f", and {count - len(shown):,} more" if count > len(shown) else "")
