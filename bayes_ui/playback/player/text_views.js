// The panels that are laid out as HTML: ranked word lists, and coloured text.

const CARD = { width: 104, titleHeight: 22, rowHeight: 18, spacing: 6, minRowCount: 3 }; // lengths in pixels

// Converts the laid-out DOM to marks: a bar for each `[data-colour]`, and a label for each text element.
function convertDomToMarks(container) {
  const origin = container.getBoundingClientRect();
  const bars = { kind: "Bars", x0: [], x1: [], y0: [], y1: [], colour: [], opacity: 0.35 };
  const labels = { kind: "Labels", x: [], y: [], text: [], colour: "ink", size: 13, align: "left" };
  const subscripts = { ...labels, x: [], y: [], text: [], size: 9 };
  const appendItem = (mark, item) => Object.entries(item).forEach(([field, value]) => mark[field].push(value));
  for (const element of container.querySelectorAll("[data-colour], .text, sub")) {
    const box = element.getClientRects()[0];
    if (!box) continue;
    const [x, y, colour] = [box.left - origin.left, box.top - origin.top, Number(element.dataset.colour)];
    if (colour >= 0) appendItem(bars, { x0: x, x1: x + box.width, y0: y, y1: y + box.height, colour });
    if (!element.matches(".text, sub")) continue;
    appendItem(element.matches("sub") ? subscripts : labels, { x, y: y + box.height / 2, text: element.textContent });
  }
  return [bars, labels, subscripts];
}

/** A scrollable panel whose `container` holds HTML. */
class TextView extends PanelView {
  constructor(player, className) {
    super(player);
    this.body.classList.add("scrollable");
    this.container = createElement("div", className, this.body);
  }

  getImageSize() {
    return [this.container.offsetWidth + 90, this.container.offsetHeight + 105];
  }

  buildFigure() {
    const { theme } = this.player;
    const layout = {
      xaxis: { range: [0, this.container.offsetWidth], visible: false },
      yaxis: { range: [this.container.offsetHeight, 0], visible: false },
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: theme.font, color: theme.getCssColour("ink") },
    };
    return buildPlotlyFigure(this.title.textContent, layout, convertDomToMarks(this.container), [], theme);
  }
}

/** The view of a `Cards` panel. Its words share one tab stop, which the arrow keys move. */
class CardsView extends TextView {
  cards = [];
  cursor = { cardIndex: 0, rank: 0 };

  constructor(player) {
    super(player, "cards");
    this.container.onclick = ({ target }) => {
      const button = target.closest(".word");
      if (button && player.options.hasClickableWords) player.sendEvent({ word: button.textContent });
    };
    this.container.onkeydown = (event) => {
      const offset = ARROW_KEY_OFFSETS[event.key];
      if (!offset) return;
      event.preventDefault();
      this.moveTabStop(this.cursor.cardIndex + offset[0], this.cursor.rank + offset[1])?.focus();
    };
    this.container.addEventListener("focusin", () => this.moveTabStopToFocus());
  }

  moveTabStop(cardIndex, rank) {
    cardIndex = clamp(cardIndex, 0, this.cardElements.length - 1);
    const { rankedButtons } = this.cardElements[cardIndex];
    this.cursor = { cardIndex, rank: clamp(rank, 0, rankedButtons.length - 1) };
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = rankedButtons[this.cursor.rank];
    if (this.tabStop) this.tabStop.tabIndex = 0;
    return this.tabStop;
  }

  // Returns whether a word has the focus.
  moveTabStopToFocus() {
    const focused = this.container.getRootNode().activeElement;
    const cardIndex = this.cardElements.findIndex(({ rankedButtons }) => rankedButtons.includes(focused));
    if (cardIndex >= 0) this.moveTabStop(cardIndex, this.cardElements[cardIndex].rankedButtons.indexOf(focused));
    return cardIndex >= 0;
  }

  // Chooses the grid that maximises the words per card. If `CARD.minRowCount` words do not fit, the panel scrolls.
  resize() {
    if (!this.cards.length) return;
    const { scale } = this.player.theme;
    const maxColumnCount = Math.max(1, Math.floor(this.body.clientWidth / ((CARD.width + CARD.spacing) * scale)));
    const gridRowCount = Math.ceil(this.cards.length / maxColumnCount);
    const listHeight = this.body.clientHeight / gridRowCount / scale - CARD.titleHeight - CARD.spacing - 4;
    const maxWordCount = Math.max(...this.cards.map((card) => card.words.length));
    this.wordCount = Math.min(Math.max(Math.floor(listHeight / CARD.rowHeight), CARD.minRowCount), maxWordCount);
    this.container.style.setProperty("--columns", Math.ceil(this.cards.length / gridRowCount));
    this.container.style.setProperty("--rows", this.wordCount);
    this.setContent(this.cards);
  }

  setContent(cards) {
    const isNewGrid = cards.length !== this.cards.length;
    const hadFocus = this.container.contains(this.container.getRootNode().activeElement);
    this.cards = cards;
    if (isNewGrid) {
      this.container.replaceChildren();
      this.cardElements = cards.map(() => {
        const root = createElement("div", "card", this.container, { role: "group" });
        const [title, list] = [createElement("div", "name text", root), createElement("div", "list", root)];
        return { root, title, list, buttonsByWord: new Map(), rankedButtons: [] };
      });
      return this.resize();
    }
    cards.forEach((card, index) => this.updateCard(this.cardElements[index], card));
    if (hadFocus && this.moveTabStopToFocus()) return;
    const tabStop = this.moveTabStop(this.cursor.cardIndex, this.cursor.rank);
    if (hadFocus) tabStop?.focus({ preventScroll: true }); // the focused word was removed from its list
  }

  updateCard(elements, card) {
    const { root, title, list, buttonsByWord } = elements;
    if (title.textContent !== card.title) title.textContent = title.title = root.ariaLabel = card.title;
    root.style.setProperty("--colour", this.player.theme.getCssColour(card.colour));
    const words = card.words.slice(0, this.wordCount);
    for (const [word, button] of buttonsByWord) {
      if (words.includes(word)) continue;
      button.remove();
      buttonsByWord.delete(word);
    }
    elements.rankedButtons = words.map((word, rank) => {
      if (!buttonsByWord.has(word)) {
        const tooltip = this.player.options.hasClickableWords ? formatString(strings.wordHint, word) : word;
        buttonsByWord.set(word, createElement("button", "word", list, { tabIndex: -1, title: tooltip }));
        buttonsByWord.get(word).append(createElement("i", ""), createElement("span", "text", null, { textContent: word }));
      }
      const button = buttonsByWord.get(word);
      button.style.transform = `translateY(${100 * rank}%)`;
      button.firstChild.style.width = `${Math.round(100 * card.weights[rank])}%`;
      button.firstChild.dataset.colour = card.colour;
      return button;
    });
  }
}

/** The view of a `Passage` panel, whose content is a `ColouredText`. */
class PassageView extends TextView {
  constructor(player) {
    super(player, "passage");
    this.body.tabIndex = 0;
  }

  setContent({ pieces, colours }) {
    const text = pieces.join("\0");
    if (text !== this.text) {
      Object.assign(this, { text, digitCount: 1 });
      this.container.replaceChildren();
      this.spans = pieces.map(() => createElement("span", "", this.container));
      this.spans.forEach((span, i) => createElement("span", "text", span, { textContent: pieces[i] }));
    }
    // Every subscript has the maximum width so far, so that the text does not reflow between frames.
    this.digitCount = Math.max(this.digitCount, String(Math.max(...colours) + 1).length);
    this.container.style.setProperty("--digits", this.digitCount);
    this.spans.forEach((span, i) => {
      if (span.dataset.colour === String(colours[i])) return;
      span.dataset.colour = colours[i];
      span.style.background = colours[i] < 0 ? "" : this.player.theme.getCssColour(colours[i], 0, 0.38);
      span.style.whiteSpace = colours[i] < 0 ? "" : "nowrap"; // no line break between a word and its subscript
      if (colours[i] < 0) span.children[1]?.remove();
      else (span.children[1] ?? createElement("sub", "", span)).textContent = colours[i] + 1;
    });
  }
}
