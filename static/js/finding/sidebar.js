// Keeps the chats in order, under the reader's own days. A row's first class names its shelf.

import { count, isOpen, unread } from "./unread.js";

const DAY_MS = 86_400_000;
const lists = document.querySelector(".lists");
const recent = document.getElementById("threads");
const { lang } = document.documentElement;
const shelf = (name) => lists.querySelector(`[data-shelf=${name}]`);
const rowsOf = (list) => [...list.querySelectorAll("[data-at]")];
const parse = (innerHTML) => Object.assign(document.createElement("ul"), { innerHTML });
let missed = null; // What was heard while the lists were being fetched.

/** Takes the server's news: a `row`, the id of one that is `gone`, or that all is `stale`. */
export function show(news) {
  if (news.stale) return refresh();
  missed?.push(news);
  if (news.row) place(parse(news.row).firstChild);
  if (news.gone) document.getElementById(`thread-${news.gone}`)?.remove();
  unread.delete(`${news.gone}`);
  arrange();
}

export async function refresh() {
  const heard = (missed = []);
  const fresh = await fetch(recent.dataset.source).then((r) => r.ok && r.json()).catch(() => null);
  if (heard !== missed) return;
  missed = null;
  if (!fresh) return;
  unread.clear();
  for (const id in fresh.unread) unread.set(id, fresh.unread[id]);
  for (const name in fresh.shelves) {
    const [list, wanted] = [shelf(name), parse(fresh.shelves[name])];
    for (const old of list.querySelectorAll(".older, [data-at]")) {
      if (!old.id || !wanted.querySelector(`#${old.id}`)) old.remove();
    }
    rowsOf(wanted).forEach(place);
    list.append(...wanted.querySelectorAll(".older"));
    htmx.process(list);
  }
  heard.forEach(show);
  arrange();
  if (shelf("done").parentNode.open) htmx.trigger(shelf("done").parentNode, "toggle");
}

function place(fresh) {
  const row = document.getElementById(fresh.id) ?? fresh;
  if (+row.dataset.version > +fresh.dataset.version) return;
  const [id, url] = [fresh.id.slice(7), fresh.firstChild.getAttribute("href")];
  if (fresh.matches(".unread")) unread.set(id, url);
  else unread.delete(id);
  const stays = row.classList[0] === fresh.classList[0] && row.dataset.at === fresh.dataset.at;
  if (row !== fresh) {
    for (const { name, value } of fresh.attributes) row.setAttribute(name, value);
    row.firstChild.href = url;
    const { innerHTML } = fresh.firstChild;
    if (row.firstChild.innerHTML !== innerHTML) row.firstChild.innerHTML = innerHTML;
    if (stays) return;
  }
  const [list, focused] = [shelf(row.classList[0]), document.activeElement];
  const isBelow = (other) => (row.dataset.at - other.dataset.at || id - other.id.slice(7)) > 0;
  const next = rowsOf(list).find(isBelow);
  // Past the rows that have loaded, it comes with the older ones.
  if (next || !list.querySelector(".older")) list.insertBefore(row, next ?? null);
  else row.remove();
  if (row.contains(focused)) focused.focus();
}

function period(moment) {
  const midnight = (date) => new Date(date).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(Date.now()) - midnight(moment)) / DAY_MS);
  const { today, yesterday, week, month } = recent.dataset;
  if (days <= 30) return days < 1 ? today : days < 2 ? yesterday : days <= 7 ? week : month;
  return months.format(moment);
}
const months = new Intl.DateTimeFormat(lang, { month: "long", year: "numeric" });

export function arrange() {
  for (const heading of lists.querySelectorAll(".day")) heading.remove();
  let above;
  for (const row of rowsOf(lists)) {
    const link = row.firstChild;
    link.ariaCurrent = isOpen(link.pathname) ? "page" : null;
    if (!link.nextSibling) row.append(document.getElementById("row-button").content.cloneNode(true));
    link.nextSibling.ariaDescription = link.textContent;
    if (row.parentNode !== recent || above === (above = period(row.dataset.at / 1000))) continue;
    row.before(parse('<li class="day"><h2>').firstChild);
    row.previousSibling.firstChild.textContent = above;
  }
  count();
}

document.addEventListener("htmx:finally:swap", () => {
  const added = lists.querySelector("[data-at] > :only-child");
  if (added) arrange();
  // In place of the button that loaded it.
  if (document.activeElement === document.body) added?.focus();
});
document.addEventListener("visibilitychange", arrange);
(function atMidnight() {
  arrange();
  setTimeout(atMidnight, new Date().setHours(24, 0, 1) - Date.now());
})();
