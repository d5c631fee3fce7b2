"""What can be read off one saved page, with no request."""
