"""`rollout.yaml` says which version of a family's selectors or strategy a crawl uses."""

import zlib
from typing import Self

from pydantic import Field as Setting
from pydantic import ValidationInfo, model_validator

from webmend.project.base import Model, Stored, invalid


class Canary(Model):
    version: int = Setting(ge=1)
    share: float = Setting(gt=0, le=1)
    case: str | None = None

    def takes(self, url: str) -> bool:
        """Tell whether the URL is in the canary. It stays in across runs and as the share grows."""
        return zlib.crc32(url.encode()) % 10_000 < self.share * 10_000


class Rollout(Stored):
    stable: int = Setting(ge=0, description="0 is no version: for a strategy, the site's engines")
    canary: Canary | None = None
    previous: list[int] = Setting([], description="Former stable versions, the latest last")
    rolled_back: list[int] = []

    @model_validator(mode="after")
    def _versions_exist(self, info: ValidationInfo) -> Self:
        known = (info.context or {}).get("versions")
        named = {"stable": self.stable, "canary": self.canary.version if self.canary else 0}
        for key, version in named.items():
            if known is not None and version and version not in known:
                fix = f"name one of the versions here: {', '.join(map(str, known)) or 'none'}"
                raise invalid(f"there is no v{version}.yaml", fix, key)
        return self

    def in_use(self) -> list[int]:
        """Return the versions that a crawl loads: the stable one and the canary."""
        return sorted({self.stable, self.canary.version if self.canary else 0} - {0})

    def version_for(self, url: str) -> int:
        return self.canary.version if self.canary and self.canary.takes(url) else self.stable

    def widened(self, share: float) -> Self:
        canary = self.canary and self.canary.model_copy(update={"share": share})
        return self.model_copy(update={"canary": canary})

    def promoted(self) -> Self:
        version = self.canary.version if self.canary else self.stable
        previous = [*self.previous, self.stable]
        return self.model_copy(update={"stable": version, "canary": None, "previous": previous})

    def restored(self) -> Self:
        """Withdraw the canary or, if there is none, go back to the previous stable version."""
        if self.canary:
            withdrawn = [*self.rolled_back, self.canary.version]
            return self.model_copy(update={"canary": None, "rolled_back": withdrawn})
        *earlier, stable = self.previous
        withdrawn = [*self.rolled_back, self.stable]
        return self.model_copy(
            update={"stable": stable, "previous": earlier, "rolled_back": withdrawn}
        )
