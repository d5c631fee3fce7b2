"""This package asks where a site's known records are now, and joins the answers in one change."""
