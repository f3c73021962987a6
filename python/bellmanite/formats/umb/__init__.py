"""UMB, the model checkers' binary format and our own: a tar archive of arrays with a JSON index.

What UMB has no place for is in the annotations of the group "bellmanite", and under that name in
the file's parameters.
"""

OWN = "bellmanite"
VERSION = 1
"""Of our own additions."""
