"""The peers of strategies/everyday. Each is a rule, compiled into one account loop, over series that are shared."""
