"""The apps' own layouts. A message that has none of these signs is read by the usual names in `columns.py`."""

from tf_dialog.data.dialogue import ASSISTANT, USER
from tf_dialog.data.readers import markup, revisions
from tf_dialog.data.readers.flags import DELETED, MEDIA, NOTICE, REJECTED
from tf_dialog.data.readers.layout import Drop, Holder, Layout

_UNSAID = "tool calls, reasoning and hidden messages"

ZENDESK = Layout(
    "Zendesk",
    sign="author_id public body|html_body|plain_body",
    text="body plain_body",
    html="html_body",
    speaker="author_id",
    side="author_role author.role role",
    sides="opener",
    time="created_at",
    drops=(Drop(NOTICE, "author_id", "-1"), Drop(NOTICE, "via.source.rel", "merge")),
    conversation="ticket_id",
)
INTERCOM = Layout(
    "Intercom",
    sign="part_type body author|author_type",
    html="body",
    speaker="author.name author.id author_name author_id author.type author_type",
    person="author.id author_id",
    side="author.type author_type",
    sides="names",
    time="created_at",
    conversation="conversation_id",
)
CHATWOOT = Layout(
    "Chatwoot",
    sign="message_type content inbox_id|inbox|private content_type|inbox_id|content_attributes",
    text="content",
    speaker="sender.name sender.id sender_id message_type",
    person="sender.id sender_id",
    side="message_type",
    roles={"0": USER, "1": ASSISTANT, "3": ASSISTANT, "template": ASSISTANT},
    sides="names",
    time="created_at",
    drops=(Drop(NOTICE, "message_type", "2"), Drop(NOTICE, "content_type", "input_csat|input_email")),
    conversation="inbox_id conversation_id conversation.id",
    series=r".*\.json",
)
TWITTER = Layout(
    "Twitter",
    sign="tweet_id in_response_to_tweet_id author_id text",
    text="text",
    decode=markup.from_tweet,
    speaker="author_id",
    side="inbound",
    id="tweet_id",
    parent="in_response_to_tweet_id",
)
TELEGRAM = Layout(
    "Telegram",
    sign="id type date text from_id|actor|actor_id|text_entities|date_unixtime",
    text="text",
    joint="",
    speaker="from from_id",
    time="date_unixtime date",
    endless=True,
)
MESSENGER = Layout(
    "Messenger or Instagram",
    sign="sender_name timestamp_ms|is_unsent",
    text="content text",
    decode=markup.from_meta,
    decode_name=markup.from_meta,
    speaker="sender_name",
    time="timestamp_ms timestamp",
    drops=(
        Drop(NOTICE, "type", "Subscribe|Unsubscribe|Payment|Plan|placeholder"),
        Drop(NOTICE, "call_duration", ".+"),
        Drop(
            MEDIA,
            "content",
            r"(You|[A-Z]\S*( [A-Z]\S*){0,3}|[\w.]*[\d._][\w.]*) (sent|shared) "
            r"(an attachment|a (photo|video|sticker|GIF|link|story|post|voice message|(live )?location)"
            r"( from \w+)?|\d+ photos)\.",
        ),
        Drop(
            NOTICE,
            "content",
            r"(.{1,40} r|R)eacted \S+ to your message ?|(.{1,40} l|L)iked a message"
            r"|You are now connected on Messenger\.?"
            r"|.{1,40} (unsent a message|missed (your|a) (video )?(call|chat)( from .+)?"
            r"|named the group .+|left the group"
            r"|added .+ to the group|started an? (video|audio) (chat|call)|changed the (group photo|theme to .+)"
            r"|set (the|your|his|her|their) (own )?(nickname|emoji|quick reaction) .+)\.",
        ),
    ),
    endless=True,
    series=r"message_\d+\.json",
)
SLACK = Layout(
    "Slack",
    sign="type ts text",
    text="text",
    decode=markup.from_slack,
    speaker="user username bot_id",
    time="ts",
    drops=(
        Drop(NOTICE, "subtype", "(?!thread_broadcast|reply_broadcast|file_share|me_message|bot_message).+"),
        Drop(NOTICE, "user", "USLACKBOT"),
    ),
    conversation="channel",
    thread="thread_ts",
    endless=True,
    series=r"\d{4}-\d\d-\d\d\.json",
)
DISCORD = Layout(
    "Discord",
    sign="type timestamp content author is_pinned|pinned|embeds|mentions",
    text="content",
    decode=markup.from_discord,
    speaker="author.nickname author.global_name author.name author.username",
    time="timestamp",
    drops=(Drop(NOTICE, "type", "(?i)(?!(Default|Reply|0|19|20|23|ChatInputCommand|ContextMenuCommand)$).+"),),
    conversation="channel_id",
    endless=True,
)
DISCORD_TABLE = Layout(
    "Discord",
    sign="author date content attachments reactions",
    text="content",
    decode=markup.from_discord,
    speaker="author",
    time="date",
    drops=(
        Drop(
            NOTICE,
            "content",
            r"(Started a (call that lasted .+|thread)|Pinned a message|Joined the server|Left the group|Added .+ to the"
            r" group|Removed .+ from the group|(Added|Removed) a recipient|Changed the channel (icon|name))\."
            r"|Changed the channel name: .+",
        ),
    ),
    endless=True,
)
OPEN_ASSISTANT = Layout(
    "OpenAssistant",
    sign="message_id role text parent_id|message_tree_id|review_count|lang",
    text="text",
    speaker="role",
    person="user_id",
    side="role",
    drops=(Drop(REJECTED, "review_result", "(?i)false"),),
    id="message_id",
    parent="parent_id",
)
CHATGPT = Layout(
    "ChatGPT",
    text="content",
    decode=markup.without_citations,
    joint="\n",
    speaker="author.role",
    side="author.role",
    drops=(
        Drop(_UNSAID, "recipient", "(?!all$).+"),
        Drop(_UNSAID, "metadata.is_visually_hidden_from_conversation", "true"),
        Drop(_UNSAID, "content.content_type", "thoughts|reasoning_recap|.*_editable_context|system_error"),
        Drop(DELETED, "weight", r"0(\.0)?"),
    ),
)
CLAUDE = Layout("Claude", text="content text", joint="\n\n", speaker="sender role", side="sender role")

LAYOUTS = ZENDESK, INTERCOM, CHATWOOT, TWITTER, TELEGRAM, MESSENGER, SLACK, DISCORD, DISCORD_TABLE, OPEN_ASSISTANT
HOLDERS = (
    Holder("mapping current_node|title|create_time|conversation_id", CHATGPT, select=revisions.shown_in_chatgpt),
    Holder("chat_messages uuid", CLAUDE, select=revisions.shown_in_claude),
    Holder(
        "conversation_parts|conversation_message|ticket_parts source|conversation_message|id|created_at",
        INTERCOM,
        "source conversation_message conversation_parts.conversation_parts conversation_parts"
        " ticket_parts.ticket_parts",
    ),
    Holder("audits", ZENDESK, "audits.events"),
)
