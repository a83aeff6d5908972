from bench.wide.case import SAME, get
from bench.wide.sizes import CHATS, USERS

for name, size, address, shows in [
    ("users", USERS, "meshsite/user/", "ada"),
    ("find a user", USERS, "meshsite/user/?q={owner}", "olga"),
    ("groups", USERS, "auth/group/", "crowd"),
    ("tokens", USERS, "meshsite/apitoken/?q={owner}", "olga"),
    ("audit log", USERS, "meshsite/auditentry/", "changelist"),
    ("usage", USERS, "threads/spending/", "Usage"),
    ("budgets", USERS, "threads/budget/", "changelist"),
    ("threads", CHATS, "threads/thread/", "result_list"),
    ("live view", CHATS, "threads/worker/", "Live view"),
]:
    get(f"admin: {name}", size, SAME, f"/admin/{address}", shows, who="admin")
