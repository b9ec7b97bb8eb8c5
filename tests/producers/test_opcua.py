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


def add_members(pump):
    """A structure within a structure, an array, a number with a member, a loop, and a name that is taken."""
    motor = pump.add_variable("ns=2;s=Motor", "2:Motor", ua.Range(0, 1))
    current = motor.add_variable("ns=2;s=Current", "2:Current", 4.0)
    current.add_property(2, "EngineeringUnits", "A")
    current.add_variable(2, "EURange", 9.0)
    current.add_variable(2, "Peak", 5.0).add_reference(motor, ua.ObjectIds.Organizes)
    motor.add_variable(2, "Bearing", ua.Range(0, 1)).add_variable(2, "Heat", 60.0)
    motor.add_variable(2, "Speed", 1.0)
    pump.add_variable(2, "Motor.Speed", 900.0)
    zones = pump.add_variable(2, "Zones", [20.0, 21.0])
    for zone in range(2):
        zones.add_variable(2, str(zone), 20.0 + zone)
    return current


def test_the_members_of_structures_and_arrays_are_sensors_of_the_same_asset(url, feed, caplog):
    plain = {"Flow": 1.5, "Running": 1, "Motor.Speed": 900}
    members = {"Motor.Current": 4, "Motor.Current.Peak": 5, "Motor.Bearing.Heat": 60}

    def latest(live):
        return live.rows and live.rows[-1][::2]

    with plant(url) as flow:
        current = add_members(flow.get_parent())
        line = feed(OpcUa(url=url, nodes=[LINE], sampling_s=0))
        motor = feed(OpcUa(url=url, nodes=["ns=2;s=Motor"]))
        wait_for(lambda: latest(line) == ("Line1/Pump7", plain | members | {"Zones.0": 20, "Zones.1": 21}))
        wait_for(lambda: latest(motor) == ("Pump7", members | {"Motor.Speed": 1}))
        assert "left out 1 members whose names are taken" in caplog.text
        assert "Motor =" not in caplog.text
        current.write_value(7.0)
        wait_for(lambda: 7 in line.values("Line1/Pump7", "Motor.Current"))
        assert line.stop().units == [("Line1/Pump7", {"Motor.Current": "A"})]
        motor.stop()

        without = feed(OpcUa(url=url, nodes=[LINE], members=False))
        named = feed(OpcUa(url=url, nodes=["ns=2;s=Motor", "ns=2;s=Current"]))
        wait_for(lambda: latest(without) == ("Line1/Pump7", plain) and named.values("Motor", "Current"))
        assert not named.stop().values("Pump7", "Motor.Current")  # a member that is named itself keeps its name
        without.stop()


def test_a_change_that_was_stamped_ahead_does_not_hold_back_the_later_ones(url, feed):
    with plant(url) as flow:
        live = feed(OpcUa(url=url, nodes=["ns=2;s=Flow"], sampling_s=0, repeat_s=600))
        wait_for(lambda: live.rows)
        ahead = datetime.now(UTC) + timedelta(hours=2)
        flow.tloop.post(
            flow.aio_obj.session.iserver.write_attribute_value(
                flow.nodeid, ua.DataValue(ua.Variant(2.5), SourceTimestamp=ahead, ServerTimestamp=ahead)
            )
        )
        flow.write_value(3.5)
        wait_for(lambda: 3.5 in live.values("Pump7", "Flow"))
        live.stop()
    assert all(time < ahead.timestamp() * 1000 - 3_600_000 for _, time, row in live.rows if row["Flow"] == 3.5)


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
