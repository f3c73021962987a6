"""Models, policies and solutions as tables: CSV, Parquet, xlsx and data frames.

Each source is a `Table`, which finds the header and hands over columns of cells. What the cells
mean is decided once, for all sources, in `numbers`, `labels`, `model` and `policy`.
"""
