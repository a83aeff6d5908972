// The button beside a token or a link that is shown once.

import { copy } from "./clipboard.js";

for (const button of document.querySelectorAll(".secret button")) {
  button.addEventListener("click", async () => {
    await copy(button.previousElementSibling.value);
    button.textContent = button.dataset.copied;
  });
}
