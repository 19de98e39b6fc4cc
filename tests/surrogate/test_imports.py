import subprocess
import sys


def test_package_imports_without_ray_optuna_or_mlflow():
    code = (
        "import importlib, pkgutil, sys\n"
        "sys.modules.update(ray=None, optuna=None, mlflow=None)\n"
        "import surrogate\n"
        "for module in pkgutil.walk_packages(surrogate.__path__, 'surrogate.'):\n"
        "    importlib.import_module(module.name)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_family_registry_imports_without_numpy():
    code = "import sys; sys.modules['numpy'] = None; import surrogate.families.registry"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
