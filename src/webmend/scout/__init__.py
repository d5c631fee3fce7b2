"""The scout investigates a new site and drafts a reviewable change that crawls it."""
