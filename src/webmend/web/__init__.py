"""The review pages: thin routes over `operate`, served on one address together with Dagster."""
