from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.sync import Server

from producers.opcua import OpcUa
from tests.producers.certificates import certify
from tests.servers import free_port, wait_for

LINE = "ns=2;s=Line1"


@pytest.fixture
def url():
    return f"opc.tcp://127.0.0.1:{free_port()}"


@contextmanager
def plant(url, flow=1.5, secure=lambda server: None):
    """Gives the variable Line1/Pump7/Flow."""
    server = Server()
    try:
        server.set_endpoint(url)
        secure(server)
        server.register_namespace("urn:plant")
        pump = server.nodes.objects.add_folder(LINE, "2:Line1").add_object(2, "Pump7")
        variable = pump.add_variable("ns=2;s=Flow", "2:Flow", flow)
        variable.add_property(2, "Range", 100.0)
        pump.add_variable(2, "Model", "XK-4")
        old = datetime.now(UTC) - timedelta(days=30)
        pump.add_variable(2, "Running", False).write_value(ua.DataValue(ua.Variant(True), SourceTimestamp=old))
        server.start()
        yield variable
    finally:
        server.stop()


def test_changes_bad_quality_repeats_and_a_restart(url, feed, caplog):
    live = feed(OpcUa(url=url, nodes=[LINE], sampling_s=0, repeat_s=1), aligner={"period_s": 0.1, "max_age_s": 60})

    def latest():
        return live.rows[-1][2] if live.rows else {}

    wait_for(lambda: f"no connection to the OPC UA server at {url}" in caplog.text)
    with plant(url) as flow:
        wait_for(lambda: live.values("Line1/Pump7", "Flow").count(1.5) >= 3)  # although nothing changes
        assert latest() == {"Flow": 1.5, "Running": 1}
        for status, expected in (("UncertainLastUsableValue", None), ("Good", 1.5)):
            code = ua.StatusCode(getattr(ua.StatusCodes, status))
            flow.write_value(ua.DataValue(ua.Variant(1.5), code, SourceTimestamp=datetime.now(UTC)))
            wait_for(lambda expected=expected: latest()["Flow"] == expected)
    with plant(url, flow=2.5) as flow:
        wait_for(lambda: latest()["Flow"] == 2.5)
        flow.write_value(ua.DataValue(ua.Variant(3.5), SourceTimestamp=datetime.now(UTC) + timedelta(hours=1)))
        wait_for(lambda: latest()["Flow"] == 3.5)
        live.stop()
    times = [time for _, time, _ in live.rows]
    assert times[-1] - times[0] < 600_000  # values from a month ago and from a fast clock are dated now


def test_engineering_units_are_stated_once_under_the_sensors_names(url, feed):
    with plant(url) as flow:
        pump = flow.get_parent()
        flow.add_property(
            "ns=2;s=Flow.Unit", "0:EngineeringUnits", ua.EUInformation(DisplayName=ua.LocalizedText("m³/h"))
        )
        for name, unit in (("Heat", "°C"), ("Level", 7), ("Speed", ua.EUInformation())):
            pump.add_variable(2, name, 1.0).add_property(2, "EngineeringUnits", unit)
        rules = [{"tag": "Line1/{asset}/{name}", "sensor": "{name}.PV"}]
        live = feed(OpcUa(url=url, nodes=[LINE], repeat_s=1), aligner={"period_s": 0.1, "rules": rules})
        wait_for(lambda: len(live.values("Pump7", "Level.PV")) >= 2)
        stated = [each for _, units in live.stop().units for each in units.items()]
    assert sorted(stated) == [("Flow.PV", "m³/h"), ("Heat.PV", "°C")]


def test_variables_the_whole_server_and_an_unknown_node(url, feed, caplog):
    with plant(url):
        single, whole = feed(OpcUa(url=url, nodes=["ns=2;s=Flow"])), feed(OpcUa(url=url, nodes=["i=85"]))
        absent = feed(OpcUa(url=url, nodes=["ns=2;s=Typo"]))
        wait_for(lambda: single.rows and whole.rows and "it has no node ns=2;s=Typo" in caplog.text)
        assert {(asset, *values) for asset, _, values in single.stop().rows} == {("Pump7", "Flow")}
        assert {asset for asset, _, _ in whole.stop().rows} == {"Line1/Pump7"}
        assert not absent.stop().rows


class OneUser:
    def get_user(self, iserver, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) == ("ad", "secret") else None


def test_encryption_and_a_login(url, feed, tmp_path):
    (certificate, key), (own, own_key) = certify(tmp_path, "server"), certify(tmp_path, "client")

    def secure(server):
        server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        server.load_certificate(str(certificate))
        server.load_private_key(str(key))
        server.aio_obj.iserver.set_user_manager(OneUser())

    plain = {"url": url, "nodes": [LINE], "username": "ad", "password": "secret"}
    right = plain | {"cert_file": own, "key_file": own_key, "server_cert_file": certificate}
    with plant(url, secure=secure):
        for wrong in (plain, right | {"password": "guess"}):
            assert "refused the connection" in str(feed(OpcUa(**wrong)).ended().error)
        live = feed(OpcUa(**right))
        assert wait_for(lambda: live.values("Line1/Pump7", "Flow"))[0] == 1.5
        live.stop()


@pytest.mark.parametrize(
    ("options", "message"), [({"nodes": ["Line1"]}, "not a node id"), ({"cert_file": "a.pem"}, "needs all of")]
)
def test_bad_settings_are_refused_before_connecting(options, message):
    with pytest.raises(ValueError, match=message):
        OpcUa(**{"nodes": [LINE]} | options)
