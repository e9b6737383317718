"""Which side each speaker is on, where their names show it."""

import functools
import re

from tf_dialog.data.dialogue import ASSISTANT, FACT, USER
from tf_dialog.data.readers.message import Message, as_message, identity

_NAMES = {
    USER: "user usr human prompter customer cust client visitor contact enduser lead requester caller guest buyer"
    " shopper patient inbound incoming cliente kunde 用户 客户 顾客 买家",
    ASSISTANT: "assistant gpt chatgpt model bot chatbot ai agent admin administrator operator support staff"
    " team teammate rep representative advisor adviser helpdesk desk seller customerservice customersupport"
    " humanagent agentbot supervisor doctor outbound outgoing agente 客服 助手 坐席",
    FACT: "system developer tool function functioncall functionresponse toolcall toolresult observation ipython",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# "Support agent", "agent_7", "Agent (Mika)" and "Customer 12", but not "user123", which may be anybody's handle.
_QUALIFIED = re.compile(r"(?:[a-z]+[ _-])?(agent|assistant|bot|support|operator)|(customer|visitor)|(agent) \w+")
_QUALIFIER = re.compile(r"[ _#-]*\d+$|\s*[(:].*")


@functools.lru_cache(4096)
def role_named(name: str) -> str:
    """The role that a name stands for, or "" for a person's own."""
    if name.isdecimal():
        return ""
    name = identity(name)
    if role := bare_role(name):
        return role
    match = _QUALIFIED.fullmatch(_QUALIFIER.sub("", name))
    return _ROLES[match[match.lastindex or 0]] if match else ""


@functools.lru_cache(4096)
def bare_role(name: str) -> str:
    """The role, if the name is nothing but a word for one."""
    return _ROLES.get(re.sub(r"[\W_]", "", name).casefold(), "")


def with_roles(messages: list[Message], opener: str = "") -> list[Message]:
    """Gives every message a role if any speaker's side is known, or if a customer is known to be the `opener`."""
    given = [message[3] for message in messages]
    roles = [role or role_named(message[0]) for role, message in zip(given, messages, strict=True)]
    if ASSISTANT not in roles and "" not in roles and USER in roles[:-1]:  # Task corpora call the desk "system".
        first = roles.index(USER)
        roles[first:] = [
            ASSISTANT if identity(message.speaker) == "system" else role
            for role, message in zip(roles[first:], messages[first:], strict=True)
        ]
    if "" in roles and (opener or USER in roles or ASSISTANT in roles):
        names = [identity(message.speaker) for message in messages]
        known = {name: role for name, role in zip(names, roles, strict=True) if role}
        others = list(dict.fromkeys(name for name in names if name not in known))
        if USER not in roles and others:
            if len(others) > 2 and not opener:  # A group, one of whom is called Admin or Bot.
                roles = [role if role == FACT else "" for role in roles]
                return [message._replace(role=role) for role, message in zip(roles, messages, strict=True)]
            known[opener if opener in others else others[0]] = USER
        roles = [role or known.get(name, ASSISTANT) for role, name in zip(roles, names, strict=True)]
    if roles == given:
        return messages
    return [as_message((m[0], m[1], m[2], role, m[4], m[5])) for role, m in zip(roles, messages, strict=True)]
