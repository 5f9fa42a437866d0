import { contest } from "./contest.js";
import { element } from "./dom.js";

const section = document.querySelector("#race"), ticks = section.querySelectorAll(".axis span");
const usualSpan = 2;
let span; // seconds along the axis

function setSpan(seconds) {
  span = seconds;
  section.style.setProperty("--span", span);
  const last = ticks.length - 1;
  ticks.forEach((tick, i) => (tick.textContent = i === last ? `${span} s` : (span * i) / last));
}

// Puts something at a time on the axis, which grows to hold it.
function place(what, seconds) {
  if (seconds > span) setSpan(5 * Math.ceil(seconds / 5));
  what.style.setProperty("--seconds", seconds);
}

contest(section, async (lane, run) => {
  const track = lane.querySelector(".track"), verdict = lane.querySelector("output"), wait = element("i", "");
  const began = performance.now(), elapsed = () => (performance.now() - began) / 1000;
  setSpan(usualSpan);
  track.replaceChildren(wait);
  verdict.value = "waiting…";

  let waiting = true;
  (function grow() {
    if (!waiting || run.over) return;
    place(wait, elapsed());
    requestAnimationFrame(grow);
  })();
  for await (const words of run.lines(lane.dataset.route)) {
    const now = elapsed();
    if (waiting) {
      waiting = false;
      place(wait, now);
      verdict.value = `first byte at ${now.toFixed(2)} s`;
    }
    for (const word of words) {
      const arrival = element("span", "arrival", word);
      place(arrival, now);
      track.append(arrival);
    }
  }
});

setSpan(usualSpan);
document.querySelector("#origin").textContent = location.host;
