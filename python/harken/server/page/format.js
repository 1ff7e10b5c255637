// Numbers and codes as people read them.

const languages = new Intl.DisplayNames("en", { type: "language" });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

export const date = (seconds) => dates.format(seconds * 1000);

export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

export const listed = (...items) => items.filter(Boolean).join(" · ");

const RIGHT_TO_LEFT = /[\p{sc=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}]/u;

// By most of its opening words. dir="auto" goes by the first letter, which may be a foreign name's.
export function directionOf(text) {
  const words = text.slice(0, 300).match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= (words.length || 1) ? "rtl" : "ltr";
}

export function state({ status, progress, has_speech }) {
  if (status === "done") return has_speech ? "" : "No speech";
  if (status === "running") return `Transcribing, ${Math.floor(100 * progress)}%`;
  return { queued: "Waiting", failed: "Failed", cancelled: "Cancelled" }[status];
}

export const languageName = (code) => (code && /^[a-z]{2,3}$/.test(code) ? languages.of(code) : code);

export function facts({ duration, language, speakers, model, created }) {
  const voices = new Set(Object.values(speakers)).size;
  return listed(
    duration && clock(duration),
    languageName(language),
    voices && counted(voices, "speaker"),
    model,
    date(created),
  );
}
