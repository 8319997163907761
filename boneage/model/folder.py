"""Opening and writing a model folder. Nothing in one is ever unpickled."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from boneage.core.errors import BoneAgeError, UsageError
from boneage.core.files import write_bytes, write_json
from boneage.core.settings import describe_problems
from boneage.model.correction import Correction
from boneage.model.manifest import FORMAT_VERSION, Manifest

BUNDLED = Path(__file__).with_name("bundled")
MANIFEST, LOCATOR, ENSEMBLE, NOVELTY = "manifest.json", "locator.onnx", "ensemble.onnx", "novelty.npz"
ANATOMY, REGIONAL = "anatomy.onnx", "regions.onnx"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path | None = None) -> Self:
        """The model in `path`, or the bundled one."""
        path = BUNDLED if path is None else Path(path)
        file = path / MANIFEST
        try:
            content = json.loads(file.read_bytes())
        except OSError as error:
            raise BoneAgeError(f"{path} is not a finished model folder: {MANIFEST}: {error.strerror}.") from error
        except ValueError as error:
            raise BoneAgeError(f"{file} is not valid JSON: {error}.") from error
        version = content.get("format_version") if isinstance(content, dict) else None
        if version not in range(1, FORMAT_VERSION + 1):
            raise BoneAgeError(
                f"{file} has format version {version}, and this release reads 1 to {FORMAT_VERSION}. "
                "If a later release wrote it, upgrade boneage."
            )
        try:
            return cls(path, Manifest.model_validate(content))
        except ValidationError as error:
            raise BoneAgeError(f"{file} is damaged:\n{describe_problems(Manifest, error)}") from error

    @classmethod
    def named(cls, name: str | Path) -> Self:
        """The bundled model for the word "bundled", and else the one in that folder."""
        return cls.open(None if name == "bundled" else name)

    @classmethod
    def write(cls, path: Path, manifest: Manifest, files: dict[str, bytes]) -> Self:
        """Write the weights and then the manifest, whose presence marks the folder as finished."""
        for name, content in files.items():
            write_bytes(path / name, content)
        write_json(path / MANIFEST, manifest.model_dump(mode="json"))
        return cls(path, manifest)

    @cached_property
    def identity(self) -> str:
        """The name and a digest of the manifest, weights included: the `model` column of predictions.csv."""
        content = json.dumps(self.manifest.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return f"{self.manifest.name}-{hashlib.sha256(content.encode()).hexdigest()[:10]}"

    def read(self, name: str) -> bytes:
        """One of the model's files, checked against the manifest."""
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise BoneAgeError(f"Cannot read {self.path / name}: {error.strerror}.") from error
        if hashlib.sha256(content).hexdigest() != self.manifest.sha256.get(name):
            raise BoneAgeError(f"{self.path / name} is damaged, or belongs to another model.")
        return content

    def with_correction(self, correction: Correction, out: Path) -> ModelFolder:
        """Write a copy of this model, with one more local correction, to the new folder `out`."""
        if (out / MANIFEST).exists():
            raise UsageError(f"{out} already holds a model. Choose a new folder for --out.")
        changes = {
            "name": f"{self.manifest.name.removesuffix('-local')}-local",
            "corrections": [*self.manifest.corrections, correction],
        }
        files = {name: self.read(name) for name in self.manifest.sha256}
        return ModelFolder.write(out, self.manifest.model_copy(update=changes), files)
