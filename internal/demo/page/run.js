// A Run is the requests of one go at an exhibit. They end together, and their errors are
// sentences for the reader.
export class Run {
  #controller = new AbortController();
  #onAnswer;

  // onAnswer is called whenever something arrives from the server.
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  get over() {
    return this.#controller.signal.aborted;
  }

  end() {
    this.#controller.abort();
  }

  async request(url, method = "GET") {
    const response = await this.#receive(fetch(url, { method, signal: this.#controller.signal }));
    if (!response.ok) throw new Error((await this.#receive(response.text())).trim());
    return response;
  }

  // Yields the bytes of a response in the pieces in which they arrive.
  async *pieces(url) {
    const reader = (await this.request(url)).body.getReader();
    for (;;) {
      const { done, value } = await this.#receive(reader.read());
      if (done) return;
      yield value;
    }
  }

  // Yields the whole lines that each piece completes.
  async *lines(url) {
    const decoder = new TextDecoder();
    let rest = "";
    for await (const piece of this.pieces(url)) {
      const whole = (rest + decoder.decode(piece, { stream: true })).split("\n");
      rest = whole.pop();
      if (whole.length > 0) yield whole;
    }
  }

  // Waits for the network. Nothing gets through once the run is over.
  async #receive(promise) {
    const answer = await promise.catch((cause) => {
      throw new Error("The server cannot be reached. Run “weir demo” in your terminal, then start again.", { cause });
    });
    this.#controller.signal.throwIfAborted();
    this.#onAnswer();
    return answer;
  }
}
