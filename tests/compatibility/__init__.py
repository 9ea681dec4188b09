"""What each release promised. Nothing in a release's folder is ever changed."""
