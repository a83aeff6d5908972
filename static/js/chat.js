// A chat's page for its owner.

import "./actions.js";
import "./announcing.js";
import "./composer.js";
import "./live_chat.js";
