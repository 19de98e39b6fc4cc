"""Isolate the modules of one directory from other modules with the same names."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


class ImportScope:
    """The `sys.modules` and `sys.path` entries of `directory`, installed only while active.

    A worker outlives a study, so it may alternate between two versions of a user's module.
    """

    def __init__(self, directory: Path, shadowed_names: Collection[str]) -> None:
        """`directory` must have a unique name. Its modules `shadowed_names` hide loaded ones."""
        self._directory_name = directory.name
        self._shadowed_names = shadowed_names
        self._modules: dict[str, ModuleType] = {}
        self._search_paths = [str(directory)]

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Install the entries for the duration of the block, and keep those that it adds."""
        shadowed_modules = self._pop_shadowed_modules()
        outer_names = set(sys.modules)
        outer_paths = list(sys.path)
        sys.modules.update(self._modules)
        sys.path[:0] = self._search_paths
        try:
            yield
        finally:
            self._store_modules(sys.modules.keys() - outer_names)
            self._store_search_paths(outer_paths)
            sys.modules.update(shadowed_modules)

    def _pop_shadowed_modules(self) -> dict[str, ModuleType]:
        packages = {name for name in self._shadowed_names if name in sys.modules}
        if not packages:
            return {}
        names = [name for name in list(sys.modules) if name.partition(".")[0] in packages]
        return {name: sys.modules.pop(name) for name in names}

    def _store_modules(self, new_names: set[str]) -> None:
        # The repr names the location of a namespace package too, which has no __file__.
        names = [name for name in new_names if self._directory_name in repr(sys.modules[name])]
        self._modules = {name: sys.modules.pop(name) for name in names}

    def _store_search_paths(self, outer_paths: list[str]) -> None:
        """Move the entries that user code added, absolute or relative, out of `sys.path`."""
        new_paths = [path for path in dict.fromkeys(sys.path) if path not in outer_paths]
        self._search_paths = [
            path
            for path in new_paths
            if self._directory_name in str(path) or not Path(path).is_absolute()
        ]
        sys.path[:] = [path for path in sys.path if path not in self._search_paths]
        for path in self._search_paths:
            sys.path_importer_cache.pop(path, None)
