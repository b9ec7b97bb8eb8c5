"""Reads the units that an OPC UA server states for its variables."""

from collections.abc import Mapping, Sequence
from typing import Any

from asyncua import ua

from producers.log import log

_STANDARD_NAMESPACE = 0


async def read_units(client: Any, variables: Sequence[Any]) -> dict[Any, str]:
    """By node id, the symbol in each variable's property `EngineeringUnits`, for those that have one.

    Give no more variables than a server takes in one request. A server that refuses costs only the units.
    """
    try:
        # The standard names the property in its own namespace, and hand-made servers in the variable's.
        properties = await _find_properties(client, dict.fromkeys(variables, _STANDARD_NAMESPACE))
        others = {each: each.NamespaceIndex for each in variables if each not in properties}
        if others:
            properties |= await _find_properties(client, others)
        if not properties:
            return {}
        values = await client.uaclient.read_attributes(list(properties.values()), ua.AttributeIds.Value)
    except ua.UaStatusCodeError as error:
        log.warning("the OPC UA server did not give the units of %d variables: %s", len(variables), error)
        return {}
    symbols = zip(properties, map(_symbol, values), strict=True)
    return {variable: symbol for variable, symbol in symbols if symbol}


async def _find_properties(client: Any, namespaces: Mapping[Any, int]) -> dict[Any, Any]:
    """The node id of each variable's `EngineeringUnits`, if it has them under that name in the namespace given."""
    paths = []
    for variable, namespace in namespaces.items():
        step = ua.RelativePathElement(
            ReferenceTypeId=ua.NodeId(ua.ObjectIds.HasProperty),
            IsInverse=False,
            IncludeSubtypes=True,
            TargetName=ua.QualifiedName("EngineeringUnits", namespace),
        )
        paths.append(ua.BrowsePath(variable, ua.RelativePath([step])))
    results = await client.uaclient.translate_browsepaths_to_nodeids(paths)
    return {
        variable: ua.NodeId(result.Targets[0].TargetId.Identifier, result.Targets[0].TargetId.NamespaceIndex)
        for variable, result in zip(namespaces, results, strict=True)
        if result.StatusCode.is_good() and result.Targets
    }


def _symbol(data: Any) -> str | None:
    """The standard has an `EUInformation` here, and some servers plain text."""
    stated = data.Value.Value if data.Value else None
    if isinstance(stated, ua.EUInformation):
        stated = stated.DisplayName
    if isinstance(stated, ua.LocalizedText):
        stated = stated.Text
    return stated if isinstance(stated, str) else None
