"""Strategy repair: from a family that no engine retrieves to settings that have been replayed."""
