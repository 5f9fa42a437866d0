import { Exhibit } from "./exhibit.js";
import { Plot, seconds } from "./plot.js";

const MiB = 1 << 20;
const section = document.querySelector("#dam");
const button = section.querySelector(".run"), slider = section.querySelector("#rate");
const [queue, sender, memory] = ["queue", "sender", "memory"].map((name) => new Plot(section.querySelector(`#plot-${name}`)));
const amount = (bytes) => `${(bytes / MiB).toFixed(1)} MiB`;
const wantedRate = () => slider.value * MiB;

let samples = [];

const exhibit = new Exhibit(section, {
  work: watch,
  onState() {
    button.textContent = exhibit.underWay ? "Close the tap" : "Open the tap";
    draw();
  },
});

function add(sample) {
  const previous = samples.at(-1) ?? { seconds: 0, sent: 0, backlog: 0 };
  const earlier = samples.at(-10) ?? samples[0] ?? previous;
  sample.speed = (sample.sent - earlier.sent) / (sample.seconds - earlier.seconds);
  // What would have piled up had the sender never been held back. Such a queue would keep its consumer
  // busy, while the real consumer runs dry, so the consumer's rate counts and not what it took.
  const excess = (sample.offered - sample.rate) * (sample.seconds - previous.seconds);
  sample.backlog = Math.max(0, previous.backlog + excess);
  sample.held = sample.stalled || samples.slice(-3).some((s) => s.stalled);
  // Nothing was measured while the server was suspended, so no line may cross that time.
  if (sample.seconds - previous.seconds > 1) samples = [];
  samples = [...samples.filter((s) => s.seconds > sample.seconds - seconds - 1), sample];
}

function draw() {
  const now = samples.at(-1), mark = now?.mark ?? 4 * MiB, offered = now?.offered ?? 4 * MiB;
  const live = exhibit.state === "running" ? now : undefined; // a readout is of the present, or blank
  queue.start(samples, mark * 1.35, live && amount(now.queue));
  queue.level(mark, `mark, ${amount(mark)}`);
  queue.area((s) => s.queue);

  sender.start(samples, offered * 1.35, live && `${now.held ? "stalled in Write · " : ""}${amount(now.speed)}/s`);
  sender.shade((s) => s.held);
  sender.level(offered, `offered, ${amount(offered)}/s`);
  sender.area((s) => s.speed);

  memory.start(samples, Math.max(64 * MiB, ...samples.map((s) => 1.4 * Math.max(s.backlog, s.memory))), live && amount(now.memory));
  memory.area((s) => s.memory);
  section.dataset.backlog = now?.backlog ?? 0;
  memory.dashed((s) => s.backlog, `a queue with no mark: ${amount(now?.backlog ?? 0)}`);
}

async function watch(run) {
  let rate = wantedRate();
  samples = [];
  draw();
  for await (const batch of run.lines(`dam?rate=${rate}`)) {
    batch.forEach((line) => add(JSON.parse(line)));
    draw();
    if (rate !== wantedRate()) {
      rate = wantedRate();
      await run.request(`dam/${samples[0].id}?rate=${rate}`, "PUT");
    }
  }
}

function showRate() {
  section.querySelector("#rate-shown").value = wantedRate() === 0 ? "nothing" : `${(+slider.value).toFixed(2)} MiB/s`;
}

const stop = (when) => exhibit.stop(`The dam stopped when ${when}. The plots show its last seconds.`);

button.onclick = (event) => {
  if (event.detail > 1) return; // the second click of a double click would undo the first
  if (exhibit.underWay) stop("you closed the tap");
  else exhibit.startInView();
};
slider.oninput = () => {
  showRate();
  if (!exhibit.underWay) exhibit.start();
};
exhibit.startWhenSeen(0.3);

// A dam keeps the server busy, so it runs only while someone can see it.
new IntersectionObserver((entries) => {
  if (!entries.at(-1).isIntersecting) stop("you scrolled away");
}).observe(section);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) stop("this tab was hidden");
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
new ResizeObserver(draw).observe(section);
showRate();
