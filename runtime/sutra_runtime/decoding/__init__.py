"""Reading all the fields of a sum of bindings together, for records and hand-made bundles alike.

Axes: d width, f leaves, q rows, p pairs of a row and a leaf.
"""
