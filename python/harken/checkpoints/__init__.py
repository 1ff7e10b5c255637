"""Models as they are published: finding, downloading and reading them."""
