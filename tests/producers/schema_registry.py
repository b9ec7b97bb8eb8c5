"""A schema registry on loopback, with the two requests of Confluent's REST API that a reader makes.

Records are written by Apache's own Avro library, which the bridge does not read with.
"""

import base64
import io
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import avro.io
import avro.schema


def record_of(name="Reading", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def encoded(schema, value):
    stream = io.BytesIO()
    avro.io.DatumWriter(avro.schema.parse(json.dumps(schema))).write(value, avro.io.BinaryEncoder(stream))
    return stream.getvalue()


class SchemaRegistry:
    def __init__(self, certificate=None):
        self.requests = []
        self.answers = {}  # by path
        self.login = None  # USER:PASSWORD
        self.outage = None  # the status and body of every answer
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def register(self, schema, subject="readings-value", references=(), **more):
        """The five bytes that its records begin with. `references` are subjects that are named as their types."""
        schema_id = 100_001 + len(self.answers)
        references = [{"name": name, "subject": name, "version": 1} for name in references]
        answer = {"schema": schema if "schemaType" in more else json.dumps(schema), **more}
        answer |= {"references": references} if references else {}
        self.answers[f"/schemas/ids/{schema_id}"] = answer
        self.answers[f"/subjects/{subject}/versions/1"] = answer | {"subject": subject, "id": schema_id, "version": 1}
        return b"\0" + schema_id.to_bytes(4, "big")

    def framed(self, schema, value):
        return self.register(schema) + encoded(schema, value)

    def answer(self, path, authorization):
        self.requests.append(path)
        if self.outage:
            return self.outage
        if self.login and authorization != f"Basic {base64.b64encode(self.login.encode()).decode()}":
            return 401, '{"error_code": 401, "message": "Unauthorized"}'
        if path in self.answers:
            return 200, json.dumps(self.answers[path])
        code = {"schemas": 40403, "subjects": 40401}.get(path.split("/")[1], 404)
        return 404, json.dumps({"error_code": code, "message": "Not found"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.registry.answer(unquote(urlsplit(self.path).path), self.headers["Authorization"])
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
