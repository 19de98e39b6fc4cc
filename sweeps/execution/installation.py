"""The package versions that must match across a cluster for results to be reproducible."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from simulation.hashing import compute_hash

_PROJECT_PACKAGES = ("simulation", "surrogate", "sweeps")
_LIBRARIES = ("eppy", "numpy", "onnx", "pandas", "pydantic", "scikit-learn", "scipy", "torch")


@cache
def get_installed_versions() -> dict[str, str]:
    """Return this machine's versions by package name. That of bemsweep includes a source hash."""
    root = Path(__file__).resolve().parents[2]
    sources = {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8")
        for package in _PROJECT_PACKAGES
        for path in (root / package).rglob("*.py")
    }
    # Two checkouts with the same version number can differ.
    project_version = f"{_get_package_version('bemsweep')} (code {compute_hash(sources)[:8]})"
    return {"bemsweep": project_version} | {name: _get_package_version(name) for name in _LIBRARIES}


def describe_version_mismatch(expected_versions: Mapping[str, str]) -> str:
    """Return a clause that lists this machine's differences from `expected_versions`, or ""."""
    mismatches = []
    for name, expected_version in expected_versions.items():
        actual_version = get_installed_versions().get(name, "missing")
        if actual_version != expected_version:
            mismatches.append(f"its {name} is {actual_version}, not {expected_version}")
    return ", and ".join(mismatches)


def _get_package_version(name: str) -> str:
    try:
        return version(name).partition("+")[0]  # torch's CPU and GPU builds are compatible
    except PackageNotFoundError:
        return "missing"
