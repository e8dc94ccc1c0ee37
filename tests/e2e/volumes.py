"""Files that change as Kubernetes changes those of a mounted secret."""

import itertools
import shutil


class SecretVolume:
    """Each name is a link into `..data`, which is a link to the folder of the current version."""

    def __init__(self, folder, **files):
        self._folder, self._versions = folder, itertools.count()
        self.swap(**files)
        for name in files:
            (folder / name).symlink_to(f"..data/{name}")

    def swap(self, **files):
        current, draft = self._folder / "..data", self._folder / "..data_tmp"
        old, new = current.resolve(), self._folder / f"..{next(self._versions)}"
        new.mkdir()
        for name, text in files.items():
            (new / name).write_text(text)
        draft.symlink_to(new.name)
        draft.replace(current)
        if old.name != current.name:
            shutil.rmtree(old)
