"""The part of `opsmith export python` that is the same for every dialect."""
