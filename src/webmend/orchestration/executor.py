"""Choose where steps run: in their run's own process or, given a broker, on Celery workers."""

import os
from typing import Any

import dagster as dg

from webmend.errors import UsageError

BROKER = "WEBMEND_BROKER"
REDELIVERY = "WEBMEND_REDELIVER_SECONDS"


def executor() -> dg.ExecutorDefinition:
    if not os.environ.get(BROKER):
        return dg.in_process_executor
    try:
        from dagster_celery import celery_executor
    except ImportError:
        fix = "install webmend with its `celery` extra"
        raise UsageError(f"{BROKER} is set, but Celery is missing", fix) from None
    address = {"env": BROKER}  # It is passed by name, since it may hold a password.
    config = {"broker": address, "backend": address, "config_source": celery_settings()}
    configured: dg.ExecutorDefinition = celery_executor.configured(config, name="celery")
    return configured


def celery_settings() -> dict[str, Any]:
    """Return settings that leave a step with the broker until it ends, in case its worker dies."""
    seconds = os.environ.get(REDELIVERY, "3600")
    if not (seconds.isdecimal() and int(seconds)):
        raise UsageError(f"{REDELIVERY} is '{seconds}'", "give a whole number of seconds")
    return {
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "worker_prefetch_multiplier": 1,
        "broker_transport_options": {
            "visibility_timeout": int(seconds),
            "unacked_restore_throttle": 1,  # Look for such steps at every poll, not every tenth.
        },
    }
