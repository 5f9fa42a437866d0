import { contest } from "./contest.js";

const newline = 10;

// The picture is a PPM file of the canvas's size: three lines of header, then red, green and blue bytes.
contest(document.querySelector("#picture"), async (figure, run) => {
  const canvas = figure.querySelector("canvas"), progress = figure.querySelector("output");
  const context = canvas.getContext("2d"), image = context.createImageData(canvas.width, canvas.height);
  let headerLines = 3, filled = 0;
  const paint = () => {
    const rows = Math.floor(filled / 4 / canvas.width);
    context.putImageData(image, 0, 0, 0, 0, canvas.width, rows);
    progress.value = `${rows} of ${canvas.height} rows`;
  };
  context.clearRect(0, 0, canvas.width, canvas.height);
  paint();
  for await (const piece of run.pieces(figure.dataset.route)) {
    for (const byte of piece) {
      if (headerLines > 0) {
        if (byte === newline) headerLines--;
        continue;
      }
      image.data[filled++] = byte;
      if (filled % 4 === 3) image.data[filled++] = 255;
    }
    paint();
  }
});
