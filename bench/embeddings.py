"""`SafeClassifier` on raw strings, and on their sentence embeddings.

Needs ``pip install sentence-transformers``, and downloads the encoder from the Hugging Face hub.
"""

import argparse
from pathlib import Path

import numpy as np
import raw
from datasets import draw_random, hide
from results import print_header, print_row
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

from safessl import SafeClassifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a CSV file of texts, as raw.py describes")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()
    texts, y = raw.read(args.file)
    vectors = SentenceTransformer(args.encoder).encode(texts.tolist())

    print_header("Labels", "Strings, %", "Embeddings, %", "Logistic regression on embeddings, %")
    for per_class in (3, 10):
        accuracy = []
        for draw in range(args.draws):
            labeled = draw_random(y, per_class * (y.max() + 1), np.random.default_rng(draw))
            shown = hide(y, labeled)
            labels = [
                SafeClassifier(random_state=0).fit_predict(X, shown) for X in (texts, vectors)
            ]
            peer = LogisticRegression(alpha=0.01, max_iter=300).fit(vectors[labeled], y[labeled])
            labels.append(peer.predict(vectors))
            accuracy.append(np.mean((np.array(labels) == y)[:, shown < 0], axis=1))
        print_row(f"{per_class} a class", *(100 * np.mean(accuracy, axis=0)))


if __name__ == "__main__":
    main()
