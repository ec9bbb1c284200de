"""Models for the simulations' tests."""


def densities(*components):
    return {"type": "densities", "components": [{"name": f"c{k}", **c} for k, c in enumerate(components)]}


def normal(mean, sd=1):
    return {"family": "normal", "mean": float(mean), "sd": sd}


def normals(*means):
    return densities(*map(normal, means))
