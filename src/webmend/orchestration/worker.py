"""The Celery application: `celery -A webmend.orchestration.worker worker`."""

import os

from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from webmend.orchestration.executor import BROKER, celery_settings

if not (address := os.environ.get(BROKER)):
    raise SystemExit(f"error: set {BROKER} to the broker's address, such as redis://host:6379/0")

app = make_app({"broker": address, "backend": address})  # type: ignore[no-untyped-call]
app.conf.update(celery_settings())
execute_plan = create_task(app)  # type: ignore[no-untyped-call]
