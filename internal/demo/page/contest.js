import { Exhibit } from "./exhibit.js";

// Makes an exhibit of a section with two sides, a river and a checkpoint. Its button calls
// show(side, run) for both at once.
export function contest(section, show) {
  const button = section.querySelector(".run"), sides = [...section.querySelectorAll("[data-route]")];
  let unfinished;

  const exhibit = new Exhibit(section, {
    work(run) {
      unfinished = new Set(sides);
      return Promise.all(sides.map(async (side) => {
        await show(side, run);
        unfinished.delete(side);
      }));
    },
    onState(state) {
      button.ariaDisabled = state === "running";
      if (state !== "stopped") return;
      for (const side of unfinished) side.querySelector("output").value = "did not finish";
    },
  });
  button.onclick = () => {
    if (exhibit.state !== "running") exhibit.startInView();
  };
  exhibit.startWhenSeen(0.95);
}
