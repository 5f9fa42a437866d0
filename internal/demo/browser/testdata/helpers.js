// What the tests' expressions may use. It is defined in every page before the page's own scripts.

window.$ = (selector) => document.querySelector(selector);
window.$$ = (selector) => [...document.querySelectorAll(selector)];
window.text = (selector) => $$(selector).map((e) => e.textContent).join(" ");
window.state = (section) => $(section).dataset.state ?? "idle";

// Sets a menu or a slider as a user would.
window.choose = (selector, value) => {
  $(selector).value = value;
  for (const type of ["input", "change"]) $(selector).dispatchEvent(new Event(type));
};

// How many rows of a picture are painted.
window.painted = (selector) => {
  const column = new OffscreenCanvas(1, 400).getContext("2d");
  column.drawImage($(selector), 0, 0);
  return column.getImageData(0, 0, 1, 400).data.filter((v, i) => i % 4 === 3 && v).length;
};

// Resolves once the page's observers have been told of what has happened so far.
window.settled = async () => {
  for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
};

// Resolves to whether a condition has come to hold, within a time that no passing test comes near.
window.eventually = async (holds) => {
  for (const deadline = Date.now() + 90_000; !holds() && Date.now() < deadline; ) await new Promise((next) => setTimeout(next, 20));
  return Boolean(holds());
};

window.box = (e) => e.getBoundingClientRect();
window.textBox = (e) => {
  const range = new Range();
  range.selectNodeContents(e);
  return box(range);
};

const slack = 0.6; // pixels, for rounding
window.inside = (a, b) => a.left >= b.left - slack && a.right <= b.right + slack && a.top >= b.top - slack && a.bottom <= b.bottom + slack;
window.overlap = (a, b) => a.left < b.right - slack && b.left < a.right - slack && a.top < b.bottom - slack && b.top < a.bottom - slack;

// Whether there are such elements, and each is wholly on the screen with no notice over it.
window.inView = (selector) => {
  const screen = new DOMRect(0, 0, innerWidth, innerHeight);
  const covered = (e) => $$(".notice").some((notice) => !notice.contains(e) && overlap(box(notice), box(e)));
  return $$(selector).length > 0 && $$(selector).every((e) => box(e).height > 0 && inside(box(e), screen) && !covered(e));
};

// Says what is wrong with the chips of the race or the stepper, or returns "".
window.chipFaults = (selector) => {
  const chips = $$(selector);
  if (chips.length !== 8) return `there are ${chips.length} chips`;
  return chips.flatMap((chip) => [
    !inside(box(chip), box(chip.parentElement)) && "leaves its track",
    !inside(textBox(chip), box(chip)) && "is too small for its text",
    chips.some((other) => other !== chip && overlap(box(chip), box(other))) && "overlaps another",
    parseFloat(getComputedStyle(chip).fontSize) < 12 && "is in small print",
  ].filter(Boolean).map((fault) => `${chip.textContent} ${fault}`)).join(", ");
};

// The time at which a chip of the race stands, as one would read it off the axis.
window.timeOnAxis = (chip) => {
  const ticks = $$(".axis span"), zero = box(ticks[0]).left, end = box(ticks.at(-1)).left;
  return (parseFloat(ticks.at(-1).textContent) * (box(chip).left - zero)) / (end - zero);
};
