import { element, stillness } from "./dom.js";
import { Run } from "./run.js";

// An Exhibit runs the work of one section, and says so whenever what the section shows is not live.
// Its state, which the style sheet reads from data-state, is one of:
//
//   idle      never started
//   running
//   stalled   the server is silent; the run goes on if it answers again
//   done
//   stopped   failed or cut short
export class Exhibit {
  state = "idle";
  #section; #card; #notice; #message; #work; #onState; #run; #silence;

  // work is given a Run, and returns a promise. onState is given each new state.
  constructor(section, { work, onState }) {
    this.#section = section;
    this.#card = section.querySelector(".card");
    this.#work = work;
    this.#onState = onState;

    // Either button hides the notice that it is in, so each hands the focus on.
    const handOnFocus = () => section.querySelector(".run").focus({ preventScroll: true });
    const again = element("button", "again", "Start again"), dismiss = element("button", "dismiss", "×");
    again.onclick = () => {
      handOnFocus();
      this.startInView();
    };
    dismiss.ariaLabel = "Dismiss";
    dismiss.onclick = () => {
      handOnFocus();
      this.#notice.hidden = true;
    };
    this.#message = element("p", "");
    this.#message.role = "alert";
    this.#notice = element("div", "notice", this.#message, again, dismiss);
    this.#notice.hidden = true;
    section.append(this.#notice);

    // The browser may freeze the page, and bring it back with Back.
    addEventListener("pagehide", () => this.stop("This stopped when you left the page."));
  }

  get underWay() {
    return this.state === "running" || this.state === "stalled";
  }

  // Starts a run, in place of any that is under way.
  async start() {
    this.#run?.end();
    const run = new Run(() => this.#awaitAnswer());
    this.#run = run;
    this.#awaitAnswer();
    try {
      await this.#work(run);
      if (!run.over) this.#end("done", "");
    } catch (error) {
      if (!run.over) this.stop(error.message);
    }
  }

  startInView() {
    this.start();
    this.#card.scrollIntoView({ block: "nearest", behavior: stillness.matches ? "instant" : "smooth" });
  }

  // Starts once this share of the card is on the screen, unless the reader was first or wants no motion.
  startWhenSeen(share) {
    new IntersectionObserver((entries) => {
      const seen = entries.at(-1).intersectionRatio >= share;
      if (seen && this.state === "idle" && !stillness.matches) this.start();
    }, { threshold: share }).observe(this.#card);
  }

  // Ends the run that is under way, if any, and tells the reader why.
  stop(why) {
    if (this.underWay) this.#end("stopped", why);
  }

  #end(state, message) {
    this.#run.end();
    clearTimeout(this.#silence);
    this.#enter(state, message);
  }

  #awaitAnswer() {
    this.#enter("running", "");
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => {
      this.#enter("stalled", "The server has gone silent. If “weir demo” is suspended, continue it; if it hangs, restart it.");
    }, document.body.dataset.patienceMs);
  }

  #enter(state, message) {
    if (state === this.state) return;
    this.state = this.#section.dataset.state = state;
    this.#notice.hidden = message === "";
    this.#message.textContent = message;
    this.#onState(state);
  }
}
