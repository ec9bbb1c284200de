"""One small model of each shape."""


def densities(**components):
    return {"type": "densities", "components": [{"name": name, **each} for name, each in components.items()]}


NORMALS = densities(
    faulty={"family": "normal", "mean": 3, "sd": 1}, good={"family": "normal", "mean": 0, "sd": 1}
)
COLOURS = densities(
    ripe={"family": "categorical", "probabilities": {"red": 0.8, "green": 0.2}},
    raw={"family": "categorical", "probabilities": {"red": 0.1, "green": 0.9}},
)
PLANE = densities(
    near={"family": "multivariate_normal", "mean": [0, 0], "covariance": [[1, 0], [0, 1]]},
    far={"family": "multivariate_normal", "mean": [3, 1], "covariance": [[1, 0], [0, 1]]},
)
MAIL = {"type": "probabilities", "classes": ["ham", "spam"], "training_shares": [0.5, 0.5]}
SPAM_SCORE = MAIL | {"score_class": "spam"}
LOGS = {"type": "log_likelihoods", "classes": ["a", "b"]}
ASSAY = {"type": "binary_test", "sensitivity": 0.9, "specificity": 0.96}
