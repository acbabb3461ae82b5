"""Unlabeled rows that belong to neither class: what `TriClassSVM` makes of them.

`S3VM` must give every unlabeled row a class, and so pushes its boundary off the foreign ones.
`TriClassSVM` may instead hold them in a band around the boundary, and can then tell them apart.
Writes three_classes.png, and needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.datasets import make_blobs

from safessl import S3VM, TriClassSVM

FOREIGN = 2
X, truth = make_blobs([120] * 3, centers=[[-5, 0], [5, 0], [0, 3]], cluster_std=0.7, random_state=0)
y = np.full(len(X), -1)
for label in 0, 1:
    y[np.flatnonzero(truth == label)[:5]] = label

two_way = S3VM(random_state=0).fit(X, y)
three_way = TriClassSVM(random_state=0).fit(X, y)


def three_classes(rows: np.ndarray) -> np.ndarray:
    return np.where(three_way.is_relevant(rows), three_way.predict(rows), FOREIGN)


recognized = np.mean(three_classes(X) == truth)
print(f"TriClassSVM puts {recognized:.0%} of the rows in the right one of three groups.")

colors = ListedColormap(["#0072b2", "#d55e00", "#999999"])
style = {"cmap": colors, "vmin": 0, "vmax": 2}
u, v = np.meshgrid(np.linspace(-9, 9, 400), np.linspace(-4, 7, 250))
grid = np.c_[u.ravel(), v.ravel()]
panels = {"S3VM: two classes": two_way.predict, "TriClassSVM: two, or neither": three_classes}

figure, axes = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
for ax, (title, classify) in zip(axes, panels.items(), strict=True):
    ax.pcolormesh(u, v, classify(grid).reshape(u.shape), alpha=0.2, **style)
    ax.scatter(*X[y < 0].T, c=truth[y < 0], s=6, **style)
    ax.scatter(*X[y >= 0].T, c=y[y >= 0], s=60, edgecolors="black", **style)
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
figure.supxlabel("Large dots are labeled. Gray dots belong to neither class.", fontsize="medium")
figure.savefig("three_classes.png", dpi=110)
