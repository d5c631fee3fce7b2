"""This package is the child process that calls a spider's callbacks again, and traces them."""
