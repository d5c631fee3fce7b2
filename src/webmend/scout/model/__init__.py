"""The scout with a model: it drafts a schema, and investigates where plain code found nothing."""
