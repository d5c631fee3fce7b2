"""Link to Dagster's Launchpad with a job's config filled in, ready for a person to type into."""

from collections.abc import Mapping
from urllib.parse import quote

import yaml

from webmend.orchestration.partitions import LOCATION

OPS = {
    "approve": "approval",
    "reject": "rejection",
    "dismiss": "dismissal",
    "promote": "promotion",
    "rollback": "withdrawal",
    "candidate": "submission",
}
# These show where to type, and are never recorded.
NO_REASON, NO_XPATH = "(your reason)", "//your/xpath"


class FreeText(str):
    """This is written as a YAML block, in which quotes, colons and # need no escaping."""


class _ConfigDumper(yaml.SafeDumper):
    pass


_ConfigDumper.add_representer(
    FreeText, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), "|")
)


def launch_url(job: str, config: Mapping[str, object]) -> str:
    whole = {"ops": {OPS[job]: {"config": config}}}
    text = yaml.dump(whole, Dumper=_ConfigDumper, sort_keys=False, allow_unicode=True)
    return f"/locations/{LOCATION}/jobs/{job}/playground/setup?config={quote(text, safe='')}"
