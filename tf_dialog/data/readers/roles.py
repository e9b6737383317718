"""Which side each speaker is on, where their names show it."""

import functools
import re

from tf_dialog.data.dialogue import ASSISTANT, FACT, USER
from tf_dialog.data.readers.message import Message, identity

_NAMES = {
    USER: "user usr human prompter customer cust client visitor contact enduser lead requester caller guest buyer"
    " shopper patient cliente kunde 用户 客户 顾客 买家",
    ASSISTANT: "assistant gpt chatgpt model bot chatbot ai bing bard agent admin administrator operator support staff"
    " team teammate rep representative advisor adviser helpdesk desk seller customerservice customersupport"
    " supervisor doctor agente 客服 助手 坐席",
    FACT: "system developer tool function functioncall functionresponse toolcall toolresult observation ipython",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# "Support agent", "agent_7", "Agent (Mika)" and "Customer 12", but not "user123", which may be anybody's handle.
_QUALIFIED = re.compile(r"(?:[a-z]+[ _-])?(agent|assistant|bot|support|operator)|(agent|customer|visitor|operator)")
_QUALIFIER = re.compile(r"[ _#-]*\d+$|\s*[(:].*")


@functools.lru_cache(4096)
def role_named(name: str) -> str:
    """The role that a name stands for, or "" for a person's own."""
    name = identity(name)
    if role := _ROLES.get(re.sub(r"[\W_]", "", name)):
        return role
    match = _QUALIFIED.fullmatch(_QUALIFIER.sub("", name))
    return _ROLES[match[1] or match[2]] if match else ""


def with_roles(messages: list[Message]) -> list[Message]:
    """Gives every message a role if any speaker's side is known. Of the rest, the first is the user if none is."""
    roles = [message.role or role_named(message.speaker) for message in messages]
    if not any(roles):
        return messages
    if ASSISTANT not in roles and "" not in roles and USER in roles[:-1]:  # Task corpora call the desk "system".
        roles = [ASSISTANT if i and identity(messages[i].speaker) == "system" else role for i, role in enumerate(roles)]
    if "" in roles and (USER in roles or ASSISTANT in roles):
        user = None if USER in roles else identity(messages[roles.index("")].speaker)
        roles = [
            role or (USER if identity(message.speaker) == user else ASSISTANT)
            for role, message in zip(roles, messages, strict=True)
        ]
    return [Message(m.speaker, m.text, m.learned, role, m.time) for role, m in zip(roles, messages, strict=True)]
