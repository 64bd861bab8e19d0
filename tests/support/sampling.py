"""imbalanced-learn, which does not yet import under the newest scikit-learn."""

import pytest
import sklearn
from packaging.version import Version

HAS_SAMPLERS = Version(sklearn.__version__) < Version("1.10")
needs_samplers = pytest.mark.skipif(not HAS_SAMPLERS, reason="imbalanced-learn needs a scikit-learn before 1.10")


def after_sampler(estimator, sampler="SMOTE", **settings):
    from imblearn import over_sampling, pipeline

    return pipeline.make_pipeline(getattr(over_sampling, sampler)(**settings), estimator)
