"""What the dialect needs beyond `mlir.dialects.ext`."""
