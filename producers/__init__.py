"""The sources that write readings to the log.

`mqtt`, `opcua`, `modbus`, `bridge` and `simulator` are the installed producers. `catalogue` finds those and others.
`payloads` decodes the messages that MQTT and Kafka carry. `runtime` runs any producer and sends its rows to Kafka.
`history` reads past readings from Kafka or InfluxDB, and replays recordings.
"""
