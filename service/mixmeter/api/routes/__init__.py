"""The routes, one module for each group in the API reference. A function's name is its operation id."""
