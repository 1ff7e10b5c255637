"""Other libraries' interfaces, answered by Harken. docs/switching.md explains them."""
