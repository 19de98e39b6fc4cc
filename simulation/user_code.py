"""A user's Python function, held as source code so that it can be hashed and sent to workers."""

import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any, Self

from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from simulation.files import find_file
from simulation.hashing import compute_hash
from simulation.import_scope import ImportScope

# A retry may succeed after these, as when disk space is freed or a package is installed.
TRANSIENT_ERRORS = (OSError, MemoryError, ImportError)

_BEMSWEEP_PACKAGES = {"simulation", "surrogate", "sweeps", "tracking"}
_DIRECTORY_PREFIX = "bemsweep-code-"


@dataclass(frozen=True, kw_only=True)
class UserFunction:
    """The function `name` in the file `script`."""

    script: str
    name: str
    files: dict[str, bytes]
    """The script, the modules beside it that it imports, and its data, by relative path."""
    key: str
    """Hash of `name` and `files`."""

    @classmethod
    def from_reference(
        cls, reference: str, study_directory: Path, data_files: Sequence[Path] = ()
    ) -> Self:
        """Read the script of `reference`, "file.py:name", with its local imports and `data_files`.

        Raises:
            ConfigurationError: `reference` is malformed, the script is missing or has a syntax
                error, or a file is outside the script's directory.
        """
        file_name, _, name = reference.rpartition(":")
        if not file_name.endswith(".py") or not name.isidentifier():
            raise ConfigurationError(f'Name a function as "file.py:name"; got "{reference}".')
        script = Path(os.path.normpath(find_file(file_name, [study_directory])))
        data_paths = [Path(os.path.normpath(path)) for path in data_files]
        files = {}
        for path in (script, *_find_local_imports(script), *data_paths):
            if not path.is_relative_to(script.parent):
                raise ConfigurationError(
                    f"{path} must be in or below the directory of {script.name}."
                )
            files[path.relative_to(script.parent).as_posix()] = path.read_bytes()
        return cls(script=script.name, name=name, files=files, key=compute_hash(name, files))

    @contextmanager
    def activate(self) -> Iterator[Callable[..., Any]]:
        """Yield the function, with a private copy of `files` as the current directory.

        The script is imported once per process. Changes to the files are reverted on exit.

        Raises:
            ConfigurationError: The import fails, or the script has no such function.
        """
        if self.key not in _working_copies:
            _working_copies[self.key] = _WorkingCopy(self)
        working_copy = _working_copies[self.key]
        try:
            with chdir(working_copy.directory), working_copy.imports.activate():
                yield working_copy.function
        finally:
            working_copy.restore_files()


class _WorkingCopy:
    """The files of a `UserFunction` in a temporary directory, and its imported function."""

    def __init__(self, source: UserFunction) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix=_DIRECTORY_PREFIX)
        self.directory = Path(self._scratch.name)
        self._files = source.files
        self._initial_paths: set[Path] = set()
        self.restore_files()
        self.imports = ImportScope(self.directory, _get_helper_names(source))
        with self.imports.activate():
            self.function = self._import_function(source)
        self._initial_paths = set(self.directory.rglob("*"))

    def restore_files(self) -> None:
        for path in set(self.directory.rglob("*")) - self._initial_paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
        for name, content in self._files.items():
            path = self.directory / name
            # The modification time is set to 0, so that any later write is detected.
            if not path.exists() or path.stat().st_mtime:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                os.utime(path, (0, 0))

    def _import_function(self, source: UserFunction) -> Callable[..., Any]:
        path = self.directory / source.script
        spec = importlib.util.spec_from_file_location(f"user_{source.key}", path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = module
        try:
            with chdir(self.directory):
                spec.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            raise ConfigurationError(
                f"Importing {source.script} failed. {format_user_exception(error)}"
            ) from error
        function: Callable[..., Any] | None = getattr(module, source.name, None)
        if not callable(function):
            function_names = [name for name, value in vars(module).items() if callable(value)]
            raise ConfigurationError(
                f'{source.script} has no function "{source.name}".'
                + format_suggestion(source.name, function_names)
            )
        return function


_working_copies: dict[str, _WorkingCopy] = {}


def _get_helper_names(source: UserFunction) -> set[str]:
    """Return the names of the top-level modules among the files of `source`."""
    paths = [Path(name) for name in source.files if name.endswith(".py") and name != source.script]
    names = {path.parts[0].removesuffix(".py") for path in paths}
    return names - sys.stdlib_module_names - _BEMSWEEP_PACKAGES


def find_data_files(names: Sequence[str], study_directory: Path) -> list[Path]:
    """Resolve the `names` in `simulator.files`. Raise ConfigurationError if one is missing."""
    with prefix_error_path("simulator", "files"):
        return [find_file(name, [study_directory]) for name in names]


def format_user_exception(error: BaseException) -> str:
    """Format an exception from user code as one line."""
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, FileNotFoundError):
        text += " (the code runs on a copy of its files; list data under `simulator.files`)"
    return " ".join(text.split())


class _NamespacePackageFinder(ModuleFinder):
    """Adds support for directories without __init__.py, on which ModuleFinder fails."""

    def find_module(self, name: str, path: Any, parent: Any = None) -> Any:
        for directory in (Path(search_path, name) for search_path in path or self.path):
            if directory.is_dir() and not (directory / "__init__.py").exists():
                if directory.with_suffix(".py").exists():
                    break
                return None, str(directory), ("", "", "namespace")
        return super().find_module(name, path, parent)

    def load_module(self, fqname: str, fp: Any, pathname: str, file_info: Any) -> Any:
        if file_info[2] != "namespace":
            return super().load_module(fqname, fp, pathname, file_info)
        module = self.add_module(fqname)
        vars(module)["__path__"] = [pathname]
        return module


def _find_local_imports(script: Path) -> list[Path]:
    finder = _NamespacePackageFinder(path=[str(script.parent)])
    try:
        finder.run_script(str(script))
    except SyntaxError as error:
        raise ConfigurationError(f"{error.filename}:{error.lineno}: {error.msg}.") from None
    module_files = {name: vars(module)["__file__"] for name, module in finder.modules.items()}
    paths = {name: Path(file) for name, file in module_files.items() if file}
    if conflicts := _BEMSWEEP_PACKAGES.intersection(paths):
        raise ConfigurationError(
            f'{script.name} imports its own "{min(conflicts)}", which is also a package of '
            "bemsweep. Rename that module."
        )
    return list(paths.values())
