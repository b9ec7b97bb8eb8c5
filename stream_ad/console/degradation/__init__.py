"""Health over time: from the stored reviews to each sensor's trend and forecast, and a ranking of the assets."""
