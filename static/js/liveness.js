// After a laptop's sleep or a change of network, a socket can look open and be dead. Only a
// question that goes unanswered shows it.

import { command } from "./socket.js";

const PING_MS = 20_000;
const ping = () => command("ping");

setInterval(ping, PING_MS);
addEventListener("online", ping);
document.addEventListener("visibilitychange", () => document.hidden || ping());
