"""Search: which of many vectors are closest to a query, and whether the closest is the answer.

A `query` says what is wanted. The `planner` picks a `searcher` for it, whose candidates go through
`topk`. The `judge` turns their exact scores into a verdict. Nothing here knows about labels.

Axes: d width, n entries, q queries, k hits, p pairs of a query and an entry.
"""
