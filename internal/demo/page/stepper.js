import { element, stillness } from "./dom.js";
import { Exhibit } from "./exhibit.js";

const section = document.querySelector("#stepper");
const find = (selector) => section.querySelector(selector);
const chunks = Array.from({ length: 8 }, (_, i) => element("span", "chunk", i + 1));
const socketWords = { read: "being read", stopped: "not read", closed: "closed" };

const readMenus = () => ({ chunk: +find("#chunk").value, mark: +find("#mark").value });

let wanted = readMenus(); // the sizes last asked for
let sizes = wanted; // those of the traces
let traces = [], chosen = 2, position = 0;

const exhibit = new Exhibit(section, {
  work: load,
  // The menus name the traces on show, except while others are on their way.
  onState(state) {
    const { chunk, mark } = state === "running" ? wanted : sizes;
    find("#chunk").value = chunk;
    find("#mark").value = mark;
  },
});

async function load(run) {
  for await (const [line] of run.lines(`traces?${new URLSearchParams(wanted)}`)) {
    traces = JSON.parse(line);
    sizes = wanted;
    find(".tabs").replaceChildren(...traces.map((trace, i) => {
      const tab = element("button", "", trace.consumer);
      tab.onclick = () => { chosen = i; go(0); };
      return tab;
    }));
    go(0);
  }
}

function go(to) {
  if (traces.length === 0) return;
  const { steps } = traces[chosen];
  position = Math.max(0, Math.min(to, steps.length - 1));
  const step = steps[position];

  [...find(".tabs").children].forEach((tab, i) => (tab.ariaPressed = i === chosen));
  find("#position").value = `${position + 1} / ${steps.length}`;
  find("#reset").ariaDisabled = find("#back").ariaDisabled = position === 0;
  find("#forward").ariaDisabled = position === steps.length - 1;
  find("#call").textContent = step.call;
  find("#result").value = step.result && `returns ${step.result}`;
  find("#result").classList.toggle("checkpoint", step.result === "false");
  find("#why").textContent = step.why;
  showState(step, steps[position - 1] ?? step);
  showChunks(step);
}

function showState(step, previous) {
  const fields = ({ state, flow }) => ({ ...state, Flow: flow });
  const before = fields(previous);
  find("#state").replaceChildren(...Object.entries(fields(step)).map(([name, value]) =>
    element("div", value === before[name] ? "" : "changed", element("dt", "", name), element("dd", "", value))));
}

function showChunks(step) {
  const stopped = step.socket === "stopped";
  find("#socket output").value = socketWords[step.socket];
  find("#socket").classList.toggle("checkpoint", stopped);
  find("#queue").classList.toggle("checkpoint", stopped);
  find("#queue output").value = `${step.state.Length / 1024} KiB`;
  find("#consumer output").value = `${step.consumed.length} of ${chunks.length}`;

  // The queue is drawn to scale, with room for the chunk that may overshoot the mark. A mark that
  // all the chunks together cannot reach lies off the scale, so that they stay wide enough to read.
  const reach = Math.min(sizes.mark, chunks.length * sizes.chunk), room = reach + sizes.chunk;
  find("#queue").style.setProperty("--share", `${(100 * sizes.chunk) / room}%`);
  find("#queue").style.setProperty("--at", reach / room);
  find(".mark").classList.toggle("beyond", sizes.mark > reach);
  find(".mark span").textContent = sizes.mark > reach ? `mark at ${sizes.mark / 1024} KiB →` : "mark";

  const origins = chunks.map((chunk) => chunk.isConnected && chunk.getBoundingClientRect());
  chunks.forEach((chunk, i) => {
    const place = step.consumed.includes(i + 1) ? "#consumer" : step.queue.includes(i + 1) ? "#queue" : "#socket";
    chunk.getAnimations().forEach((animation) => animation.cancel());
    find(`${place} .slots`).append(chunk);
  });
  if (stillness.matches) return;
  chunks.forEach((chunk, i) => {
    const from = origins[i], to = chunk.getBoundingClientRect();
    if (from) chunk.animate({ translate: [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"] }, { duration: 320, easing: "ease-out" });
  });
}

function stageInView() {
  const { top, bottom } = find(".stage").getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function stepTo(to) {
  go(to);
  find("#why").parentElement.scrollIntoView({ block: "nearest" });
}

find("#reset").onclick = () => stepTo(0);
find("#back").onclick = () => stepTo(position - 1);
find("#forward").onclick = () => stepTo(position + 1);
find("#chunk").onchange = find("#mark").onchange = () => {
  wanted = readMenus();
  exhibit.start();
  find(".settings").scrollIntoView({ block: "nearest" }); // clear of where a notice would be
};
addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.metaKey || event.ctrlKey || event.target.matches("input, select")) return;
  if (!stageInView()) return;
  event.preventDefault();
  go(position + move);
});
exhibit.start();
