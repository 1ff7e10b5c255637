// What can be done with a turn's speaker.

import { call } from "./api.js";
import { ask, askForText, confirmLoss } from "./dialog.js";
import { $, toast } from "./dom.js";
import { reassigned } from "./turns.js";

const NAME = { maxLength: 100, pattern: ".*\\S.*" };

export function setUpSpeakers(transcript, editor, signal) {
  const { draft } = transcript;
  const labels = () => [...new Set([...Object.keys(draft.recording.all_speakers), ...transcript.speakers])];

  async function offer({ key, speaker }) {
    const name = transcript.nameOf(speaker);
    function turn() {
      const found = transcript.turns.find((each) => each.key === key); // a save may have redrawn it
      if (!found) throw new Error("That turn has just been changed in another window.");
      return found;
    }
    const giveTo = (label) => label && draft.edit(reassigned(draft.passages, turn(), label));
    const actions = [
      speaker && [`Rename ${name} everywhere`, () => rename(speaker)],
      speaker && !name.startsWith("SPEAKER_") && ["Remember this voice", () => remember(speaker)],
      ...transcript.speakers.map(
        (other) => other !== speaker && [`Give this turn to ${transcript.nameOf(other)}`, () => giveTo(other)],
      ),
      ["Give this turn to someone new", async () => giveTo(labelFor(await askForText("Who says this?", "Add", NAME)))],
      turn() !== transcript.turns[0] && ["Join with the turn before", () => editor.join(turn())],
    ].filter(Boolean);
    const answer = await ask(name ?? "This turn", Object.fromEntries(actions.map(([text], index) => [index, text])), {
      isMenu: true,
    });
    await actions[answer]?.[1]();
  }

  // A new speaker's label is their name, unless someone else has that label.
  function labelFor(name) {
    let label = name && (labels().find((each) => transcript.nameOf(each) === name) ?? name);
    while (label && labels().includes(label) && transcript.nameOf(label) !== name) label += "'";
    return label;
  }

  async function rename(label) {
    const former = transcript.nameOf(label);
    const name = await askForText("Rename this speaker", "Rename", { ...NAME, value: former });
    if (!name || name === former) return;
    const speakers = { [label]: name };
    const namesakes = transcript.speakers.filter((other) => transcript.nameOf(other) === name);
    if (namesakes.length) {
      const answer = await ask(`Another speaker is called ${name}`, {
        swap: "Swap their names",
        merge: "They are one person",
      });
      if (!answer) return;
      if (answer === "swap") for (const other of namesakes) speakers[other] = former;
    }
    await draft.rename({ speakers });
  }

  async function remember(speaker) {
    await draft.save();
    const name = transcript.nameOf(speaker);
    const send = (replace) => call("library/voices", "POST", { recording: draft.recording.id, speaker, replace });
    try {
      await send(false);
    } catch (error) {
      if (error.code !== "voice_exists") throw error;
      const explanation = "If this is someone else, cancel, and give them another name.";
      if (!(await confirmLoss(`Replace the remembered voice of ${name}?`, explanation, "Replace"))) return;
      await send(true);
    }
    toast(`${name} will be named in later recordings that have speaker labels.`);
  }

  $("transcript").addEventListener(
    "click",
    ({ target }) => target.matches(".speaker") && offer(transcript.turnAt(target)),
    { signal },
  );
}
