"""Sort texts into topics from three labels a topic.

The texts are the documentation of SciPy's functions, so nothing is downloaded, and a text's topic
is the subpackage that it comes from.
"""

import inspect

import numpy as np
import scipy

from safessl import SafeClassifier, evaluate_safety

TOPICS = ["linalg", "ndimage", "signal", "stats"]

texts, topics = [], []
for topic in TOPICS:
    for _, function in inspect.getmembers(getattr(scipy, topic), inspect.isfunction):
        # Keep the opening description, without the subpackage's name, which is the answer.
        prose = (inspect.getdoc(function) or "").partition("Parameters\n")[0]
        texts.append(prose.replace(topic, ""))
        topics.append(topic)
truth = np.array(topics)

# Label three texts of each topic. The others hold None.
rng = np.random.default_rng(0)
y = np.full(len(texts), None)
for topic in TOPICS:
    y[rng.choice(np.flatnonzero(truth == topic), 3, replace=False)] = topic

model = SafeClassifier(random_state=0).fit(texts, y)  # the strings as they are
print(model.report_)

hidden = np.equal(y, None)
supervised = np.mean((model.baseline_.predict(texts) == truth)[hidden])
safe = np.mean((model.transduction_ == truth)[hidden])
print(f"\nRight on the unlabeled texts: supervised {supervised:.0%}, safe {safe:.0%}")
print(model.predict(["Solve for the eigenvalues of a symmetric matrix."]), end="\n\n")

# One draw of labels may be lucky. These texts are all labeled, so more draws can be tried.
evaluation = evaluate_safety(model, texts, truth, n_labeled=12, n_repeats=5, random_state=0)
print(evaluation)
