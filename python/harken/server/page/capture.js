// An audio worklet that hands over the microphone as 16-bit PCM, a tenth of a second at a time.

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    block = new Int16Array(Math.round(sampleRate / 10));
    filled = 0;
    isStopped = false;

    // Any message stops it. It then hands over the rest, and null.
    constructor() {
      super();
      this.port.onmessage = () => {
        this.isStopped = true;
        if (this.filled) this.port.postMessage(this.block.slice(0, this.filled));
        this.port.postMessage(null);
      };
    }

    process([[samples = []]]) {
      if (this.isStopped) return false;
      for (const sample of samples) {
        this.block[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
        if (this.filled === this.block.length) {
          this.port.postMessage(this.block);
          this.filled = 0;
        }
      }
      return true;
    }
  },
);
