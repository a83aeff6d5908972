// The buttons under a message, and the dialogs that they open.

import { clearRefusal, reason, showRefusal } from "./refusals.js";
import { chat, command } from "./socket.js";

const offline = document.getElementById("offline");

async function request(action, fields) {
  clearRefusal();
  return (await command(action, fields)) ?? { code: "offline", detail: offline.dataset.refusal };
}

async function perform(action, message) {
  const reply = await request(action, { message_id: message.dataset.id });
  if (reply.code) showRefusal(reply);
}

const actions = {
  retry: (message) => perform("retry", message),

  delete(message) {
    const dialog = document.getElementById("confirm-cut");
    dialog.returnValue = "";
    dialog.onclose = () => dialog.returnValue && perform("delete", message);
    dialog.showModal();
  },

  edit(message) {
    const dialog = document.getElementById("editor");
    const form = dialog.querySelector("form");
    const problem = dialog.querySelector(".problem");
    form.elements.text.value = message.querySelector("[data-message-text]").textContent;
    problem.hidden = true;
    form.onsubmit = async (event) => {
      if (event.submitter.name !== "resubmit") return;
      event.preventDefault(); // The dialog keeps the text until the server has it.
      event.submitter.disabled = true;
      const fields = { message_id: message.dataset.id, text: form.elements.text.value };
      const reply = await request("resubmit", fields);
      event.submitter.disabled = false;
      if (!reply.code) return dialog.close();
      problem.textContent = reason(reply);
      problem.hidden = false;
    };
    dialog.showModal();
  },
};

chat.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.do) actions[button.dataset.do](button.closest("article"));
});
