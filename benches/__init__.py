"""The benchmark suite (`pytest benches`) and the regression gate (`python -m benches.gate`)."""
