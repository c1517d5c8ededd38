"""The measurements. Each module's `run` takes a `Bench` and prints Markdown tables."""
