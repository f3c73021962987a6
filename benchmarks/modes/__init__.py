"""One file for each mode: its docstring says what `row` measures for a workload."""
