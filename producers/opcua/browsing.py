"""Finds the variables beneath some nodes of an OPC UA server, and names a tag for each."""

from collections import deque
from typing import Any

from asyncua import ua

from producers.opcua.members import with_members
from stream_ad.errors import StreamAdError

MOST_NODES = 200_000
DEFAULT_ASSET = "opcua"  # of a variable that has no parent to name it

TagsByNode = dict[Any, tuple[str, str]]  # by node id: the asset and the sensor


async def find_variables(client: Any, roots: tuple[str, ...], members: bool) -> TagsByNode:
    """A variable's asset is the browse path of its parent, from its root down. Its sensor is its own browse name.

    With `members`, the variables beneath variables are found too.

    An absent node raises `ConnectionError`, so that it is tried again: a server that has just started may not have
    loaded it yet.
    """
    tags: TagsByNode = {}
    folders: deque[tuple[Any, str]] = deque()  # with their paths
    for root in roots:
        try:
            node = client.get_node(root)
            name = (await node.read_browse_name()).Name
        except (ua.uaerrors.BadNodeIdUnknown, ua.uaerrors.BadNodeIdInvalid, KeyError) as error:
            raise ConnectionError(f"it has no node {root}") from error
        if await node.read_node_class() != ua.NodeClass.Variable:
            folders.append((node, "" if node.nodeid == ua.NodeId(ua.ObjectIds.ObjectsFolder) else name))
        elif parent := await node.get_parent():
            tags[node.nodeid] = ((await parent.read_browse_name()).Name, name)
        else:
            tags[node.nodeid] = (DEFAULT_ASSET, name)

    tags |= await _variables_in_folders(client, folders, roots)
    if not tags:
        raise ConnectionError(f"it has no variables beneath {', '.join(roots)}")
    _require_distinct_tags(tags)
    return await with_members(client, tags, MOST_NODES) if members else tags


async def _variables_in_folders(client: Any, folders: deque[tuple[Any, str]], roots: tuple[str, ...]) -> TagsByNode:
    """Browse breadth first, so that a variable that is in several folders gets its shortest path."""
    tags: TagsByNode = {}
    seen = {node.nodeid for node, _ in folders}
    while folders:
        folder, path = folders.popleft()
        for child in await folder.get_children_descriptions():
            node_id = ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex)
            name = child.BrowseName.Name
            is_property = child.ReferenceTypeId == ua.NodeId(ua.ObjectIds.HasProperty)
            describes_server = node_id.NamespaceIndex == 0
            if node_id in seen or describes_server or is_property:
                continue
            seen.add(node_id)
            if child.NodeClass == ua.NodeClass.Variable:
                tags[node_id] = (path or DEFAULT_ASSET, name)
            elif child.NodeClass == ua.NodeClass.Object:
                folders.append((client.get_node(node_id), f"{path}/{name}" if path else name))
        if len(seen) > MOST_NODES:
            raise StreamAdError(f"there are more than {MOST_NODES:,} nodes beneath {', '.join(roots)}; name fewer")
    return tags


def _require_distinct_tags(tags: TagsByNode) -> None:
    first_nodes: dict[tuple[str, str], Any] = {}
    for node_id, tag in tags.items():
        if first_nodes.setdefault(tag, node_id) != node_id:
            both = f"{first_nodes[tag].to_string()} and {node_id.to_string()}"
            raise StreamAdError(f"{both} are both called {'/'.join(tag)}; give a node above them instead")
