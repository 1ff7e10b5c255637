// Ties the transcript to the player: the highlight on the spoken word, and moving from word to word.

import { $, toast } from "./dom.js";
import { wordsOf } from "./turns.js";

const CLOCK_ROUNDING = 0.005; // a player may land just short of where it was sent
const UNSURE = 0.6;

export class Following {
  #transcript;
  #player;
  #word = null;
  #follows = true;
  #ownScrolls = 0; // that are under way

  constructor(transcript, player, signal) {
    [this.#transcript, this.#player] = [transcript, player];
    const on = (target, type, action) => target.addEventListener(type, action, { signal, passive: true });
    on(player, "time", () => this.#show());
    on(player, "jump", () => this.resume());
    on(transcript, "draw", () => this.#show(false));
    for (const type of ["wheel", "touchmove"]) on(window, type, () => this.#setFollows(false));
    on(window, "scroll", () => this.#ownScrolls || this.#setFollows(false));
    on(window, "keydown", ({ key }) => /^(Page|Home|End|Arrow(Up|Down))/.test(key) && this.#setFollows(false));
    on($("transcript"), "focusin", () => this.#setFollows(false));
    on($("transcript"), "click", (event) => {
      const word = !transcript.isEditing && getSelection().isCollapsed && transcript.wordAt(event);
      if (word) player.seek(word.start);
      if (event.target.matches("time")) player.seek(transcript.turnAt(event.target).start);
    });
    $("resume").onclick = () => this.resume();
    $("unsure").onclick = () => this.#showUnsure($("unsure").ariaPressed !== "true");
    $("next-unsure").onclick = () => this.nextUnsure();
    transcript.mark("current", (turn) => (this.#word?.turn === turn ? [this.#word] : []));
    this.#showUnsure(false);
    this.#setFollows(true);
  }

  get word() {
    return this.#word;
  }

  resume() {
    this.#setFollows(true);
    this.#word = null;
    this.#show();
  }

  step(direction) {
    this.#goTo(this.#next(direction, ({ start }) => start !== this.#word?.start));
  }

  nextUnsure() {
    this.#showUnsure(true);
    const isUnsure = ({ probability }) => probability < UNSURE;
    const first = () => this.#transcript.turns.flatMap(wordsOf).find(isUnsure);
    const word = this.#next(1, (each) => isUnsure(each) && each.start !== this.#word?.start) ?? first();
    if (!word) return toast("There are no unsure words.");
    if (this.#transcript.isEditing) this.#transcript.select(word);
    this.#goTo(word);
  }

  #goTo(word) {
    if (word) this.#player.seek(word.start);
  }

  #next(direction, isWanted) {
    const { turns } = this.#transcript;
    for (let index = Math.max(turns.indexOf(this.#word?.turn), 0); turns[index]; index += direction) {
      const isAhead = ({ turn, from }) => turn !== this.#word?.turn || direction * (from - this.#word.from) > 0;
      const word = wordsOf(turns[index])
        .filter(isAhead)
        .filter(isWanted)
        .at(direction > 0 ? 0 : -1);
      if (word) return word;
    }
  }

  #showUnsure(isShown) {
    $("unsure").ariaPressed = isShown;
    $("next-unsure").hidden = !isShown;
    this.#transcript.mark("unsure", (turn) =>
      wordsOf(turn).filter(({ probability }) => isShown && probability < UNSURE),
    );
  }

  #setFollows(follows) {
    this.#follows = follows;
    $("resume").hidden = follows || !this.#word;
  }

  #show(mayScroll = true) {
    const hasBegun = ({ start }) => start <= this.#player.time + CLOCK_ROUNDING;
    const turn = this.#transcript.turns.findLast(hasBegun);
    const word = (turn && (wordsOf(turn).findLast(hasBegun) ?? wordsOf(turn)[0])) ?? null;
    if (word === this.#word) return;
    this.#word = word;
    this.#transcript.paint("current");
    this.#setFollows(this.#follows);
    if (!word || !this.#follows || !mayScroll) return;
    this.#ownScrolls++;
    this.#transcript.reveal(word).finally(() => this.#ownScrolls--);
  }
}
