"""What a person gives the scout."""
