// The buttons under a message, and the dialogs that they open.

import { copy } from "./clipboard.js";
import { pick, pickers } from "./picks.js";
import { clearRefusal, reason, showNote, showRefusal } from "./refusals.js";
import { stayPut } from "./scrolling.js";
import { chat, command } from "./socket.js";

const COPIED_MS = 2000;
const offline = document.getElementById("offline");

async function request(action, fields) {
  clearRefusal();
  return (await command(action, fields)) ?? { code: "offline", detail: offline.dataset.refusal };
}

async function perform(action, message, fields) {
  const reply = await request(action, { message_id: message.dataset.id, ...fields });
  if (reply.code) showRefusal(reply);
}

function ask(dialog, confirmed) {
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue && confirmed();
  dialog.showModal();
}

const textOf = (message) => message.querySelector("[data-message-text]").textContent;
let stepped; // Puts the focus back on the arrow, once the other version is there.

const actions = {
  retry: (message) => perform("retry", message),
  withdraw: (message) => perform("withdraw", message),

  delete(message) {
    ask(document.getElementById("confirm-cut"), () => perform("delete", message));
  },

  async copy(message, button) {
    await copy(button.dataset.source ?? textOf(message));
    const icon = button.querySelector("use");
    icon.setAttribute("href", "#i-done");
    setTimeout(() => icon.setAttribute("href", "#i-copy"), COPIED_MS);
    showNote(button.dataset.copied, { unseen: true });
  },

  otherModel(message) {
    const dialog = document.getElementById("other-model");
    const { model } = dialog.querySelector("form").elements;
    model.replaceChildren(...pickers.model.cloneNode(true).children);
    model.value = pickers.model.value;
    ask(dialog, () => {
      pick("model", model.value);
      perform("retry", message, { model: model.value || null });
    });
  },

  async step(message, { name, dataset }) {
    const holder = `#message-${CSS.escape(dataset.first)}`;
    const arrows = `:is(${holder}, ${holder} + .answer) .versions [name=${name}]`;
    stepped = () => {
      const arrow = [...chat.querySelectorAll(arrows)].pop();
      if (!arrow) return;
      stepped = null;
      arrow.focus();
      stayPut();
    };
    const reply = await request("step", { branch: Number(dataset.branch), at: dataset.first });
    if (!reply.code) return;
    stepped = null;
    showRefusal(reply);
  },

  edit(message) {
    const dialog = document.getElementById("editor");
    const form = dialog.querySelector("form");
    const problem = dialog.querySelector(".problem");
    form.elements.text.value = textOf(message);
    // One that still waits is changed where it is.
    const waits = Boolean(message.closest("#queue"));
    const { resubmit } = form.elements;
    resubmit.textContent = resubmit.dataset[waits ? "queued" : "sent"];
    dialog.querySelector(".hint").hidden = waits;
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
  if (button?.dataset.do) actions[button.dataset.do](button.closest("article"), button);
});
chat.addEventListener("htmx:ws:after:message:incoming", () => stepped?.());
