// Blocks of mono 16-bit PCM as a WAV file. Unlike MediaRecorder's files, it knows its length.

export function wavFile(blocks, rate, name) {
  const size = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const short = (...values) => new Uint16Array(values);
  const long = (...values) => new Uint32Array(values);
  const format = ["fmt ", long(16), short(1, 1), long(rate, 2 * rate), short(2, 16)];
  return new File(["RIFF", long(36 + size), "WAVE", ...format, "data", long(size), ...blocks], name);
}
