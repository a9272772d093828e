"""What people call the columns of a memory table, and of the tables around it.

Names are compared in lower case without spaces or punctuation. The likeliest comes first.
"""

import re

# Any two of these in one table are a choice that only the user can make.
TEXT = (
    "text content memory memorytext memorycontent fact facttext body note notetext observation "
    "text2 content2 memory2"  # An export's reader numbers a repeated heading.
)
# These are the text only in a table that is named for memories, or is all that was given.
WEAK_TEXT = "summary message document pagecontent value data entry statement insight notes memories"
# Fields inside these JSON columns count under their own names.
WRAPPERS = "metadata meta cmetadata metadatajson payload data value doc attributes properties props"
# Fields inside these count under the column's name and their own: source.uri is source_uri.
LOG_GROUPS = "policy extractor source tool"

MEMORY_TABLE = re.compile(r"memor|^mems?$|note|facts?$|knowledge|observation|preference")
MESSAGE_TABLE = re.compile(r"message|msgs?$|chat|conversation|transcript|turns$|^history$")
SEARCH_INDEX = re.compile(r"(?i)_fts\d?(?:_|$)")
LOG_SIGNS = ("origin", "source_sha256", "candidate_sha256", "stored_sha256", "rule_hits")

_USER = "userid user ownerid owner username customerid"
_TENANT = "tenantid tenant orgid organizationid organisationid workspaceid"
_SESSION = "sessionid session conversationid threadid"
_CREATED = "createdat created createdon creationtime createtime createdtime createddate datecreated"

FIELDS = {
    "memories": {
        "key": "id memoryid memid uuid noteid factid recordid",
        "user_id": _USER,
        "tenant_id": _TENANT,
        "session_id": _SESSION,
        "kind": "kind slot memorytype type category",
        "created_at": f"{_CREATED} insertedat addedat gmtcreate timestamp ts date time datetime",
        "updated_at": "updatedat updated updatedon updatetime modifiedat modified lastmodified "
        "lastupdated gmtmodified",
        "expires_at": "expiresat expires expiry expireat expirationdate",
        "revoked_at": "revokedat deletedat deletedon deletetime removedat",
        "revoked_reason": "revokedreason deletedreason deletereason deletionreason",
        "deleted": "isdeleted deleted isrevoked revoked softdeleted",
        "state": "state status",
    },
    "writes": {
        "key": "memoryid memid",
        "write_id": "writeid logid eventid id",
        "written_at": f"admittedat writtenat loggedat recordedat at ts timestamp time {_CREATED}",
        "operation": "operation op",
        "decision": "decision verdict",
        "subject_user_id": "subjectuserid subjectid subject userid user",
        "actor_user_id": "actoruserid actorid actor",
        "tenant_id": _TENANT,
        "session_id": _SESSION,
        "turn_index": "turnindex turn",
        "source_sha256": "sourcesha256 sourcehash",
        "source_uri": "sourceuri sourceurl",
    },
    "derivations": {"parent_id": "parentid parentmemoryid", "child_id": "childid childmemoryid"},
    "sessions": {"user_id": _USER, "started_at": "startedat starttime", "ended_at": "endedat"},
    "payloads": {"source_sha256": "sourcesha256 sha256", "body": "body payload"},
    "declared": {},
}

# A table of messages has a session, and either a role and content or a whole message as JSON.
MESSAGE_ROLE = "role messagerole sender sendertype author speaker messagetype type kind"
WHOLE_MESSAGE = "message messages messagejson history data payload content"
MESSAGE_FIELDS = {
    "session_id": f"{_SESSION} chatid conversation thread",
    "user_id": _USER,
    "tenant_id": _TENANT,
    "content": "content text message body messagetext messagecontent",
    "at": f"{_CREATED} sentat at timestamp ts time datetime date",
    "sequence": "sequence seq position ordinal messageindex id messageid",
    "tool_name": "toolname functionname tool",
    "tool_call_id": "toolcallid tooluseid callid",
    "arguments": "arguments args toolarguments toolargs toolinput",
    "tool_calls": "toolcalls",
    "uri": "sourceuri sourceurl",
}


def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
