"""The model servers that the MeshWeaver harness calls."""
