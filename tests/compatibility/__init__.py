"""The two promises of docs/compatibility.md, as tests."""
