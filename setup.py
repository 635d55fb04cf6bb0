"""Ships the top-level configs/ folder inside the package; all else is in pyproject.toml."""

from setuptools import find_namespace_packages, setup

configs = [f"vidtoolbox.configs.{name}" for name in find_namespace_packages("configs", exclude=["*__pycache__"])]
setup(
    packages=[
        *find_namespace_packages(include=["vidtoolbox*"], exclude=["*__pycache__", "*.egg-info"]),
        "vidtoolbox.configs",
        *configs,
    ],
    package_dir={"vidtoolbox.configs": "configs"},
    package_data={"": ["py.typed", "*.template", "page.*", "*.js"]},
)
