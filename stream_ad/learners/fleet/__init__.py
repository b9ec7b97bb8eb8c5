"""The learner `fleet`: an asset held against the patterns that its class of assets shares."""
