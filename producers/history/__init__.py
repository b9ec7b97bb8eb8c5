"""Past readings: those in the topic of readings or in an InfluxDB measurement, and their replay as a stream."""
