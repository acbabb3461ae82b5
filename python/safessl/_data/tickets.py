"""A made-up table for the examples."""

from typing import Any

import numpy as np
lazy import pandas as pd

# topic: its share of the tickets, the usual amount at stake, and its words
_TOPICS = {
    "billing": (0.4, 60, "invoice charged twice payment card receipt fee price tax overdue bank"),
    "delivery": (0.3, 35, "parcel late courier tracking address missing arrived box door depot"),
    "login": (0.2, 10, "password locked reset code email username token browser expired verify"),
    "refund": (0.1, 90, "return refund broken money back cancel exchange faulty warranty credit"),
}
_FILLER = "hello please help my the order account today again still not why thanks urgent since"
_ON_TOPIC = 0.7  # the share of a ticket's telling words that are its own topic's


def make_tickets(n: int = 2000, *, random_state: int | None = 0) -> tuple[Any, Any]:
    """Made-up support tickets, with an id, a date, a category, amounts with gaps, and free text.

    Parameters
    ----------
    n : int, default=2000
        The number of rows.
    random_state : int or None, default=0
        The seed.

    Returns
    -------
    table : pandas.DataFrame
    topics : pandas.Series
        Each ticket's true topic, one of four.

    Examples
    --------
    >>> from safessl import make_tickets
    >>> table, topics = make_tickets(100)
    >>> list(table)
    ['ticket', 'opened', 'channel', 'amount', 'text']
    """
    rng = np.random.default_rng(random_state)
    shares, amounts, words = zip(*_TOPICS.values(), strict=True)
    topics = rng.choice(len(shares), n, p=shares)
    vocabularies, filler = [each.split() for each in words], _FILLER.split()

    def text(topic: int) -> str:
        sources = np.where(rng.random(4) < _ON_TOPIC, topic, rng.integers(len(shares), size=4))
        chosen = [*(rng.choice(vocabularies[each]) for each in sources), *rng.choice(filler, 4)]
        return " ".join(rng.permutation(chosen))

    amount = (np.take(amounts, topics) * rng.lognormal(sigma=0.7, size=n)).round(2)
    table = {
        "ticket": [f"T-{number}" for number in 10_000 + rng.permutation(n)],
        "opened": np.datetime64("2025-01-01") + rng.integers(365, size=n).astype("timedelta64[D]"),
        "channel": rng.choice(["chat", "email", "phone"], n),
        "amount": np.where(rng.random(n) < 0.2, np.nan, amount),
        "text": list(map(text, topics.tolist())),
    }
    return pd.DataFrame(table), pd.Series(np.array(list(_TOPICS))[topics], name="topic")
