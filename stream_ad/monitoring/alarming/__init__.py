"""From scores to findings, and from findings to the transitions that operators see."""
