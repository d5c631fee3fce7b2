"""Cuts what webmend uses out of GitHub's OpenAPI description, which is under the MIT licence.

npm pack @octokit/openapi && tar xzf octokit-openapi-*.tgz
python -m tests.support.github_description package/generated/api.github.com.json
"""

import json
import sys
from pathlib import Path

EXCERPT = Path(__file__).with_suffix(".json")
USED = {
    "pulls/list",
    "pulls/create",
    "pulls/get",
    "pulls/update",
    "issues/get",
    "issues/create-comment",
    "issues/list-comments",
    "repos/create-commit-status",
    "repos/get",
    "repos/get-branch",
}


def excerpt(description):
    def follow(node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return description["components"][kind][name]

    def rules(schema):
        return {key: value for key, value in schema.items() if key in ("type", "enum")}

    def cut(operation):
        status = min(operation["responses"])
        reply = operation["responses"][status]["content"]["application/json"]
        sent = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        body, parameters = sent.get("schema", {}), map(follow, operation["parameters"])
        example = follow(next(iter(reply["examples"].values())))["value"]
        example = follow(example)["value"] if "$ref" in example else example
        return {
            "query": {p["name"]: rules(p["schema"]) for p in parameters if p["in"] == "query"},
            "body": {name: rules(schema) for name, schema in body.get("properties", {}).items()},
            "required": body.get("required", []),
            "status": int(status),
            "errors": [int(code) for code in operation["responses"] if code >= "400"],
            "example": without_links(example),
        }

    operations = {
        operation["operationId"]: {"method": method.upper(), "path": path} | cut(operation)
        for path, methods in description["paths"].items()
        for method, operation in methods.items()
        if operation["operationId"] in USED
    }
    source = f"@octokit/openapi {description['info']['version']}, (c) GitHub, MIT licence"
    return {"source": source, "server": description["servers"][0]["url"], "operations": operations}


def without_links(example, depth=0):
    """Most of an example is addresses, and objects within objects."""
    if isinstance(example, list):
        return [without_links(item, depth) for item in example]
    if not isinstance(example, dict):
        return example
    return {
        key: without_links(value, depth + 1)
        for key, value in example.items()
        if (key == "html_url" or not key.endswith(("url", "_links")))
        and (depth < 2 or key in ("id", "full_name"))
    }


if __name__ == "__main__":
    EXCERPT.write_text(json.dumps(excerpt(json.loads(Path(sys.argv[1]).read_bytes()))) + "\n")
