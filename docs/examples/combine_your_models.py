"""Make your own semi-supervised models safe with `combine`.

It needs only their predictions, so they can come from any library. It keeps the baseline's label
unless the change pays whichever model is right.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

from safessl import combine

X, truth = load_digits(return_X_y=True)
order = np.random.default_rng(0).permutation(len(X))
X, truth = X[order] / 16, truth[order]
labeled, unlabeled, new = slice(50), slice(50, 1500), slice(1500, None)
y = np.r_[truth[labeled], np.full(1450, -1)]

baseline = SVC(C=10).fit(X[labeled], y[labeled])
models = {
    "spreading, knn": LabelSpreading(kernel="knn", n_neighbors=15, alpha=0.8, max_iter=200),
    "spreading, rbf": LabelSpreading(gamma=3),
    "self-training": SelfTrainingClassifier(LogisticRegression(max_iter=1000)),
}
for model in models.values():
    model.fit(X[:1500], y)


def predictions(rows: slice) -> tuple[np.ndarray, list[np.ndarray]]:
    return baseline.predict(X[rows]), [model.predict(X[rows]) for model in models.values()]


plain, pool = predictions(unlabeled)

# No loss if any one model is right. So a model that copies the baseline would veto every change;
# in a pool that has one, `caps=0.5` lets the worst case put only half its weight there.
result = combine(plain, pool)

labels = {"baseline": plain, **dict(zip(models, pool, strict=True)), "combined": result.prediction}
accuracy = {name: np.mean(each == truth[unlabeled]) for name, each in labels.items()}
for name, value in accuracy.items():
    print(f"{name:24}{value:.1%}")

print(f"\nWorst-case gain: {result.worst_case_gain:+.1%}.")
print("That is a gain on the true labels only as far as they are a mixture of the models' labels.")

# The same rule labels new rows, each on its own.
print(f"On new rows: {np.mean(result.apply(*predictions(new)) == truth[new]):.1%}")
