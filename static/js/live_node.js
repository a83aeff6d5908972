// HTMX may have read the page before its WebSocket extension had loaded.

htmx.process(document.getElementById("content"));
