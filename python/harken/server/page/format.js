// Numbers and codes as people read them.

const languages = new Intl.DisplayNames("en", { type: "language" });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

export const listed = (...items) => items.filter(Boolean).join(" · ");

export function facts({ duration, language, speakers, created }) {
  const voices = Object.keys(speakers).length;
  return listed(
    duration && clock(duration),
    language && languages.of(language),
    voices && counted(voices, "speaker"),
    dates.format(created * 1000),
  );
}
