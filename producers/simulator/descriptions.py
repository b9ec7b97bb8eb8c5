"""The simulator's sensors as a plant's configuration would describe them, for the table `[monitor.sensors]`."""

from typing import Any

SENSORS: dict[str, dict[str, Any]] = {
    "flow_m3_h": {"description": "Delivered flow", "unit": "m³/h"},
    "suction_bar": {"description": "Suction pressure", "unit": "bar", "low": 1.1},
    "discharge_bar": {"description": "Discharge pressure", "unit": "bar", "high": 7},
    "current_a": {"description": "Motor current", "unit": "A"},
    "speed_rpm": {"description": "Motor speed", "unit": "rpm"},
    "vibration_mm_s": {"description": "Bearing vibration", "unit": "mm/s", "high": 3.5},  # a worn bearing passes it
    "bearing_temp_c": {"description": "Bearing temperature", "unit": "°C", "high": 85},
    "fluid_temp_c": {"description": "Fluid temperature", "unit": "°C"},
    "belt_speed_m_s": {"description": "Belt speed", "unit": "m/s"},
    "load_t_h": {"description": "Conveyed load", "unit": "t/h"},
    "tension_kn": {"description": "Belt tension", "unit": "kN", "low": 12},
    "oil_temp_c": {"description": "Oil temperature", "unit": "°C", "high": 80},
    "force_kn": {"description": "Ram force", "unit": "kN", "high": 500},
    "air_temp_c": {"description": "Air temperature", "unit": "°C"},
    "air_flow_m3_s": {"description": "Air flow", "unit": "m³/s"},
    "power_kw": {"description": "Motor power", "unit": "kW"},
}
