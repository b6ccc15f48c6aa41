"""Rankers of formats 1 and 2, in today's form."""

from typing import Any

import numpy as np

from ddml_spark.store.manifest import Stored

# Those of `suggest` started from these log-odds, which were not stored.
_LINEAR = {"link_rate": 5.0, "mention_sureness": 0.06, "cosine": 3.0, "closeness": 0.2, "links_back": 0.7}
_INTERCEPT = -6.0


def migrated_ranker(model: Stored) -> dict[str, Any]:
    """The fields of a `StoredRanker`."""
    suggests = model.kind == "suggestions"
    names = (model.manifest["model"] if suggests else model.manifest)["signals"]
    trees = (model.location / ("ranker.arrows" if suggests else "arrays/ranker.arrows")).load_arrays()
    weights = np.array([*(_LINEAR.get(name, 0) for name in names), _INTERCEPT], np.float32) * suggests
    return {"features": [name.replace("diligence", "link_density") for name in names], "weights": weights, **trees}
