// Tells a screen reader once that an answer has ended or needs approval. Its tokens stay silent.

const region = document.getElementById("announcement");
const states = new Map();

/** Notes the state of each answer. Returns the last one's, if that is news. */
function news() {
  let changed;
  for (const answer of document.querySelectorAll("#messages > .answer")) {
    const asks = answer.ariaBusy && answer.querySelector(".approval");
    const state = asks ? "asks" : answer.dataset.status;
    changed = states.get(answer.id) !== state && state;
    states.set(answer.id, state);
  }
  return changed;
}

news();
document.addEventListener("htmx:finally:swap", () => {
  const state = news();
  // A new node is read out even if its words are the same.
  if (state) region.replaceChildren(region.dataset[state] ?? "");
});
