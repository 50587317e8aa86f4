"""All that exists only for programs in the older `.su` dialect."""
