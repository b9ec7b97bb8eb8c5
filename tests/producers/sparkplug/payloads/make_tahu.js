// Writes tahu.json with Eclipse Tahu's encoder for JavaScript:
//     npm install --no-save sparkplug-payload@1.0.3 && node make_tahu.js
const fs = require("fs");
const zlib = require("zlib");
const { encodePayload } = require("sparkplug-payload").get("spBv1.0");

const T = 1772352000000;
const unit = (value) => ({ engUnit: { type: "String", value } });
const quality = (value) => ({ Quality: { type: "Int32", value } });
const metric = (name, type, value, more) => ({ name, type, value, ...more });
const byAlias = (alias, type, value, more) => ({ alias, type, value, ...more });
const message = (seq, second, ...metrics) => ({ seq, timestamp: T + 1000 * second, metrics });
const bdSeq = (value) => metric("bdSeq", "UInt64", value);
const motor = (...metrics) => ({ templateRef: "Motor", isDefinition: false, metrics });
const table = (...rows) => ({ numOfColumns: 2, columns: ["low", "high"], types: ["Int16", "Double"], rows });
const stored = (second, value) => byAlias(1, "Float", value, { isHistorical: true, timestamp: T + 1000 * second });
const compressed = (algorithm, compress, inner) => ({
  uuid: "SPBV1.0_COMPRESSED",
  body: compress(encodePayload(inner)),
  metrics: algorithm ? [metric("algorithm", "String", algorithm)] : [],
});

const payloads = {
  node_birth: message(
    0, 0,
    bdSeq(7),
    metric("Node Control/Rebirth", "Boolean", false),
    metric("Properties/Firmware", "String", "1.5"),
    metric("Supply", "Double", 24.1, { alias: 1, properties: unit("V") }),
    metric("Motor", "Template", {
      isDefinition: true,
      metrics: [metric("Current", "Float", 0, { properties: unit("A") }), metric("Speed", "Int16", 0)],
    }),
  ),
  pump_birth: message(
    1, 0,
    metric("Flow", "Float", 32.1, { alias: 1, timestamp: T - 86400000, properties: unit("m³/h") }),
    metric("Inlet/Temperature", "Int16", -5, { alias: 2, properties: unit("°C") }),
    metric("Mode", "String", "Auto", { alias: 3 }),
    metric("Device Control/Scan Rate", "Int32", 1000),
  ),
  pump_flow: message(2, 1, byAlias(1, "Float", 33.5)),
  pump_cold: message(3, 2, byAlias(2, "Int16", -40), byAlias(3, "String", "Manual")),
  pump_bad: message(4, 3, byAlias(1, "Float", 33.5, { properties: quality(0) })),
  pump_history: message(2, 1, stored(-58, 12), stored(-60, 10), stored(-59, 11)),
  pump_after_history: message(3, 2, byAlias(2, "Int16", -6)),
  pump_deflated: compressed(null, zlib.deflateSync, message(2, 1, byAlias(1, "Float", 33.5))),
  pump_gzipped: compressed("GZIP", zlib.gzipSync, message(2, 1, byAlias(1, "Float", 33.5))),
  pump_death: message(2, 5),
  node_death: { timestamp: T - 1000, metrics: [bdSeq(7)] },
  types_birth: message(
    1, 0,
    metric("int8", "Int8", -128), metric("int16", "Int16", -32768), metric("int32", "Int32", -2147483648),
    metric("int64", "Int64", -5000000000), metric("positive", "Int8", 127),
    metric("uint8", "UInt8", 255), metric("uint16", "UInt16", 65535), metric("uint32", "UInt32", 4294967295),
    metric("uint64", "UInt64", 2 ** 63), metric("float", "Float", -21.3), metric("double", "Double", 1e-9),
    metric("boolean", "Boolean", true), metric("text", "Text", "Läuft"), metric("null", "Int32", null),
    metric("good", "Int32", 1, { properties: quality(192) }), metric("stale", "Int32", 1, { properties: quality(500) }),
    metric("date", "DateTime", T), metric("file", "File", Buffer.from("abc")), metric("id", "UUID", "1"),
    metric("record", "DataSet", table([-3, 4.5])), metric("log", "DataSet", table([1, 2], [3, 4])),
  ),
  motors_birth: message(
    1, 0,
    metric("M1", "Template", motor(metric("Current", "Float", 1.5, { alias: 1 }), metric("Speed", "Int16", -900)), { alias: 10 }),
    metric("M2", "Template", motor(metric("Current", "Float", 2.5, { alias: 1 }), metric("Speed", "Int16", 900)), { alias: 11 }),
  ),
  motors_data: message(
    2, 1,
    byAlias(11, "Template", motor(byAlias(1, "Float", 3.5))),
    metric("M1", "Template", motor(metric("Speed", "Int16", -950))),
  ),
};

const encoded = Object.entries(payloads).map(([name, each]) => [name, Buffer.from(encodePayload(each)).toString("hex")]);
fs.writeFileSync(`${__dirname}/tahu.json`, `${JSON.stringify(Object.fromEntries(encoded), null, 1)}\n`);
