// A chat's page for one of its readers.

import "./live_chat.js";
import { on } from "./socket.js";

on("refused", () => location.reload()); // The server then says why, and shows no more.
