"""The checks. Each takes a `FittedCandidate`, and raises a `ContractBreach` that says what went wrong."""
