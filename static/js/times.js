// Shows times in the reader's zone, with the date unless it is today.

const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const language = document.documentElement.lang;
const today = new Intl.DateTimeFormat(language, clock);
const otherDay = new Intl.DateTimeFormat(language, { day: "numeric", month: "short", ...clock });

function localize() {
  for (const time of document.querySelectorAll("time:not([title])")) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    time.textContent = (isToday ? today : otherDay).format(moment);
    time.title = moment.toString();
  }
}

localize();
document.addEventListener("htmx:finally:swap", localize);
