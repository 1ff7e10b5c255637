// The options of a job, which are remembered between visits.

import { call, withRetries } from "./api.js";
import { $, element } from "./dom.js";

const STORED = "harken-options";
const COUNTS = Array.from({ length: 10 }, (_, index) => [`${index + 1}-${index + 1}`, `${index + 1}`]);
const SPEAKERS = [["", "No labels"], ["auto", "Find how many"], ...COUNTS, ["channels", "One for each channel"]];

export const choices = withRetries(() => call("library/choices"));

// Fills the container with fields. They show what is remembered, if the server still offers it.
export async function addFields(container) {
  const { models } = await choices;
  const remembered = JSON.parse(localStorage.getItem(STORED)) ?? {};
  const [model, language, speakers] = ["model", "language", "speakers"].map((name) => element("select", { name }));
  const hotwords = element("input", { name: "hotwords", value: remembered.hotwords ?? "", autocomplete: "off" });
  hotwords.placeholder = "Names and terms, with commas";
  const offer = (select, options, value) =>
    select.replaceChildren(...options.map(([key, label]) => new Option(label, key, false, key === value)));
  const offerLanguages = (value) => {
    const known = models[model.value].map(({ code, name }) => [code, name]);
    offer(language, [["", "Detect"], ...known.sort((a, b) => a[1].localeCompare(b[1]))], value);
  };
  offer(
    model,
    Object.keys(models).map((name) => [name, name]),
    remembered.model,
  );
  offer(speakers, SPEAKERS, remembered.speakers);
  offerLanguages(remembered.language);
  model.onchange = () => offerLanguages(language.value);
  const labels = { Model: model, Language: language, Speakers: speakers, Hotwords: hotwords };
  container.append(
    ...Object.entries(labels).map(([text, field]) => element("label", {}, element("span", {}, text), field)),
  );
  return container;
}

export function valuesOf(container = $("options")) {
  return Object.fromEntries([...container.querySelectorAll("[name]")].map(({ name, value }) => [name, value]));
}

export const fieldsShown = addFields($("options"));
$("options").oninput = $("options").onchange = () => localStorage.setItem(STORED, JSON.stringify(valuesOf()));
