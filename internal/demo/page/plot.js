export const seconds = 12; // across a plot

// A Plot draws samples against time, in the colour of its canvas.
export class Plot {
  constructor(figure) {
    this.canvas = figure.querySelector("canvas");
    this.reading = figure.querySelector("output");
    this.pen = this.canvas.getContext("2d");
  }

  // Clears the plot, and scales it from 0 to top.
  start(samples, top, reading) {
    const { canvas, pen } = this, { clientWidth: width, clientHeight: height } = canvas;
    const style = getComputedStyle(canvas), from = Math.max(0, (samples.at(-1)?.seconds ?? 0) - seconds);
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${style.getPropertyValue("--mono")}`;
    pen.lineJoin = "round";
    Object.assign(this, { samples, width, height, tone: style.color, soft: style.getPropertyValue("--soft") });
    this.x = (sample) => ((sample.seconds - from) / seconds) * width;
    this.y = (value) => height - 2 - (value / top) * (height - 2);
    this.reading.value = reading ?? "";
  }

  area(value) {
    if (this.samples.length === 0) return;
    const { pen } = this, path = this.#path(value);
    this.#stroke(path, this.tone, 2, []);
    path.lineTo(this.x(this.samples.at(-1)), this.height);
    path.lineTo(this.x(this.samples[0]), this.height);
    this.#fill(path, 0.16);
    pen.fillStyle = this.tone;
    pen.beginPath();
    pen.arc(this.x(this.samples.at(-1)), this.y(value(this.samples.at(-1))), 3.5, 0, 2 * Math.PI);
    pen.fill();
  }

  dashed(value, label) {
    this.#stroke(this.#path(value), this.soft, 1.25, [4, 4]);
    this.#stroke(new Path2D("M10 14h20"), this.soft, 1.25, [4, 4]);
    this.#label(label, 38, 18);
  }

  level(value, label) {
    this.#stroke(new Path2D(`M0 ${this.y(value)}H${this.width}`), this.soft, 1, [4, 4]);
    this.#label(label, 10, this.y(value) - 8);
  }

  // Shades the times at which test holds.
  shade(test) {
    const path = new Path2D();
    this.samples.forEach((sample, i) => {
      const left = this.x(this.samples[i - 1] ?? sample);
      if (test(sample)) path.rect(left, 0, this.x(sample) - left, this.height);
    });
    this.#fill(path, 0.1);
  }

  #path(value) {
    const path = new Path2D();
    for (const sample of this.samples) path.lineTo(this.x(sample), this.y(value(sample)));
    return path;
  }

  #stroke(path, strokeStyle, lineWidth, dashes) {
    Object.assign(this.pen, { strokeStyle, lineWidth }).setLineDash(dashes);
    this.pen.stroke(path);
  }

  #fill(path, globalAlpha) {
    Object.assign(this.pen, { fillStyle: this.tone, globalAlpha }).fill(path);
    this.pen.globalAlpha = 1;
  }

  #label(text, x, y) {
    Object.assign(this.pen, { fillStyle: this.soft }).fillText(text, x, y);
  }
}
