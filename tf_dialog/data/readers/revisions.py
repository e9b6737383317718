"""An assistant's export keeps every edit and retry. The conversation is the branch that was last on the screen."""

from typing import Any

from tf_dialog.data.readers.content import name_of
from tf_dialog.data.tally import Tally


def shown_in_chatgpt(record: dict[str, Any], tally: Tally) -> list[Any]:
    mapping = record.get("mapping")
    nodes = {key: node for key, node in mapping.items() if type(node) is dict} if type(mapping) is dict else {}
    branch = _branch(nodes, "parent", name_of(record.get("current_node")), tally)
    return [node["message"] for node in branch if node.get("message")]


def shown_in_claude(record: dict[str, Any], tally: Tally) -> list[Any]:
    messages = record.get("chat_messages")
    messages = [message for message in messages if type(message) is dict] if type(messages) is list else []
    nodes = {name_of(message.get("uuid")): message for message in messages}
    if not any(name_of(message.get("parent_message_uuid")) in nodes.keys() - {""} for message in messages[1:4]):
        return messages  # Older exports do not say which message answers which.
    return _branch(nodes, "parent_message_uuid", name_of(record.get("current_leaf_message_uuid")), tally)


def _branch(nodes: dict[str, Any], parent: str, leaf: str, tally: Tally) -> list[Any]:
    """From the root to `leaf`, or else to the last leaf. Empties `nodes` of what it takes."""
    if leaf not in nodes:
        answered = {name_of(node.get(parent)) for node in nodes.values()}
        leaf = next((key for key in reversed(nodes) if key not in answered), "")
    branch = []
    while leaf in nodes:
        branch.append(nodes.pop(leaf))
        leaf = name_of(branch[-1].get(parent))
    if nodes:
        tally.dropped["messages that were edited or retried"] += len(nodes)
    return branch[::-1]
