"""`python -m safessl`: the whole job on a made-up table, whose topics stand in for a person."""

import numpy as np

from . import Audit, SafeClassifier, make_tickets, suggest

ROUNDS, BATCH = 3, 20


def main() -> None:
    table, topics = make_tickets()
    y = np.full(len(table), None)
    print(f"{len(table):,} made-up support tickets, none of them labeled:\n{table.head(3)}\n")

    model = None
    for _ in range(ROUNDS):
        rows = suggest(table, y, n=BATCH, model=model, random_state=0)
        y[rows] = topics.iloc[rows]
        model = (model or SafeClassifier(warm_start=True, random_state=0)).fit(table, y)
    assert model is not None
    print(f"After {ROUNDS} rounds of {BATCH} suggested labels:\n{model.report_}\n")

    unlabeled = np.flatnonzero([label is None for label in y])
    rest, truth = table.iloc[unlabeled], topics.iloc[unlabeled]
    audit = Audit(model, rest, n=100, random_state=0)
    print(audit.conclude(truth.iloc[audit.rows]), end="\n\n")
    print(f"To hand over:\n{model.explain(rest).head(3).round(2).to_string()}\n")
    print("The true accuracy on the unlabeled rows, which a real user could not know:")
    print(f"  the labels alone  {model.baseline_.score(rest, truth):.1%}")
    print(f"  SafeClassifier    {model.score(rest, truth):.1%}")


if __name__ == "__main__":
    main()
