"""Finds the variables beneath variables, which is how PLCs show the members of structures and arrays."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from asyncua import ua

from producers.log import log
from stream_ad.errors import StreamAdError

NODES_PER_BROWSE = 50  # small servers limit it

# The standard's properties, which a hand-made server may attach as if they were members.
_DESCRIPTIVE_NAMES = frozenset({"EngineeringUnits", "EURange", "InstrumentRange", "EnumStrings", "EnumValues"})


async def with_members(
    client: Any, variables: Mapping[Any, tuple[str, str]], most_nodes: int
) -> dict[Any, tuple[str, str]]:
    """By node id, the asset and sensor of `variables` and of all their members.

    A member is a sensor of its parent's asset, named as in `Motor.Current`. It never changes or takes the name of one
    of `variables`. A structure or an array that has members is left out, since it has no number of its own.
    """
    tags = dict(variables)
    taken_names = set(tags.values())
    parents: dict[Any, None] = {}  # the node ids of those that have members, in order
    namesakes = []
    level = list(tags)
    while level:
        next_level = []
        async for parent, node_id, name in _members(client, level):
            parents[parent] = None
            asset, parent_sensor = tags[parent]
            tag = asset, f"{parent_sensor}.{name}"
            if node_id in tags:
                continue
            if tag in taken_names:
                namesakes.append(f"{node_id.to_string()} as {'/'.join(tag)}")
                continue
            if len(tags) >= most_nodes:
                raise StreamAdError(f"there are more than {most_nodes:,} variables; name fewer, or set members=false")
            tags[node_id] = tag
            taken_names.add(tag)
            next_level.append(node_id)
        level = next_level
    if namesakes:
        log.warning("left out %d members whose names are taken, such as %s", len(namesakes), namesakes[0])
    containers = await _containers(client, list(parents))
    return {node_id: tag for node_id, tag in tags.items() if node_id not in containers}


async def _members(client: Any, variables: Sequence[Any]) -> AsyncIterator[tuple[Any, Any, str]]:
    """The parent's node id, the own node id and the browse name of each variable that is directly beneath these."""
    for start in range(0, len(variables), NODES_PER_BROWSE):
        nodes = [client.get_node(node_id) for node_id in variables[start : start + NODES_PER_BROWSE]]
        for node, children in zip(nodes, await _children(client, nodes), strict=True):
            for child in filter(_is_member, children):
                yield (
                    node.nodeid,
                    ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex),
                    child.BrowseName.Name,
                )


async def _children(client: Any, nodes: Sequence[Any]) -> list[list[Any]]:
    """[node]: the references to its children. What a server will not answer in bulk is asked for node by node."""
    try:
        results = [result for _, result in await client.browse_nodes(nodes)]
    except ua.uaerrors.BadTooManyOperations:
        return [await _children_of_one(node) for node in nodes]
    return [
        result.References if result.StatusCode.is_good() else await _children_of_one(node)
        for node, result in zip(nodes, results, strict=True)
    ]


async def _children_of_one(node: Any) -> list[Any]:
    children: list[Any] = await node.get_children_descriptions()
    return children


def _is_member(child: Any) -> bool:
    is_property = (
        child.ReferenceTypeId == ua.NodeId(ua.ObjectIds.HasProperty)
        or (child.TypeDefinition.NamespaceIndex, child.TypeDefinition.Identifier) == (0, ua.ObjectIds.PropertyType)
        or child.BrowseName.Name in _DESCRIPTIVE_NAMES
    )
    describes_server = child.NodeId.NamespaceIndex == 0
    return child.NodeClass == ua.NodeClass.Variable and not is_property and not describes_server


async def _containers(client: Any, variables: Sequence[Any]) -> set[Any]:
    """Those of the variables whose value is a structure or an array."""
    containers = set()
    for start in range(0, len(variables), NODES_PER_BROWSE):
        node_ids = variables[start : start + NODES_PER_BROWSE]
        values = await client.uaclient.read_attributes(node_ids, ua.AttributeIds.Value)
        for node_id, data in zip(node_ids, values, strict=True):
            if data.Value and (data.Value.is_array or data.Value.VariantType == ua.VariantType.ExtensionObject):
                containers.add(node_id)
    return containers
