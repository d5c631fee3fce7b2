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

    @property
    def latest(self) -> int:
        return max([0, *self.in_use(), *self.previous, *self.rolled_back])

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

    def following(self, other: "Rollout") -> Self:
        """Take the steps that another copy has taken with these versions. A rollback wins."""
        withdrawn = list(dict.fromkeys([*self.rolled_back, *other.rolled_back]))
        canary, history = self.canary, [*self.previous, self.stable]
        if canary and canary.version in (other.stable, *other.previous, *withdrawn):
            history.append(canary.version)
            canary = None
        elif canary and other.canary and other.canary.version == canary.version:
            canary = other.canary if other.canary.share > canary.share else canary
        *previous, stable = [v for v in history if v not in withdrawn] or [other.stable]
        facts = {"stable": stable, "canary": canary, "previous": previous, "rolled_back": withdrawn}
        return self.model_copy(update=facts)
