// What is said beside the table: the move in words, the judge's opinion and the score.

const trickNumber = frame => frame.seats.reduce((sum, seat) => sum + seat.tricks, 1);

function moveInWords(frame) {
  const mover = make("b", "", nameAt(frame.seat, place)), name = cardOf(frame.action);
  if (!seesMove(place)) return [mover, " is to move."];
  if (frame.marriage) return [mover, " leads ", chip(name), ` and declares a marriage: ${frame.marriage}.`];
  if (name) return [mover, frame.trick.length ? " plays " : " leads ", chip(name)];
  if (frame.action === "close") return [mover, " closes the stock."];
  if (frame.action === "exchange") return [mover, " exchanges for ", chip(frame.face_up)];
  return [mover, " chooses ", actionChips(frame.action)];
}

function mistakeInWords({better, loss, text, judge, unit, own, agent}) {
  if (own) return [
    make("p", "", `${agent} would play `, actionChips(own)),
    make("p", "aside", "That loses ", make("b", "bad", `${text} ${unit}`), "."),
  ];
  if (loss === null) return [make("p", "", `${judge ?? "Another bot"} prefers `, actionChips(better))];
  return [
    make("p", "", make("b", "bad", "Mistake."), " Better was ", actionChips(better)),
    make("p", "aside", "It loses ", make("b", "bad", `${text} ${unit}`), judge ? `, says ${judge}.` : "."),
  ];
}

function drawStory(frame) {
  const mistake = mistakeAt(place), {explanation, verdict} = frame.result ?? {};
  const lines = explanation ? explanation.map(line => make("p", "", line))
              : [make("p", "", ...(frame.action ? moveInWords(frame) : ["The record stops here."]))];
  if (verdict) lines.unshift(make("p", "verdict", verdict));
  if (mistake) lines.push(...mistakeInWords(mistake));
  for (const {seat, cause} of frame.forfeits ?? []) {
    // The cause may name any card.
    const why = cause && viewer === OPEN ? `: ${cause}` : ".";
    lines.push(make("p", "bad", `${match.players[seat]} forfeited, and a stand-in plays on${why}`));
  }
  if (!explanation && !mistake) {
    const last = trickNumber(frame) - 1;
    lines.push(make("p", "aside", last ? `${match.players[frame.last_winner]} took trick ${last}.`
                                       : "This is the deal's first trick."));
  }
  byId("story").className = classes("panel", mistake && "faulty", (explanation || frame.forfeits) && "long");
  byId("story").replaceChildren(...lines);
}

function drawValues(frame) {
  byId("judged").hidden = !match.judge || !frame.action;
  if (byId("judged").hidden) return byId("values").replaceChildren();
  byId("judge").replaceChildren(`Values in ${match.judge.unit} `, make("small", "", "by " + match.judge.name));
  byId("judge").title = match.judge.name;
  if (!seesHand(frame.seat) || !frame.values) {
    const why = seesHand(frame.seat) ? "This is the only legal move." : "They would show another seat's cards.";
    return byId("values").replaceChildren(make("p", "", why));
  }
  const best = frame.values[0][1], worst = frame.values.at(-1)[1];
  const onlyCards = frame.values.every(([action]) => action === cardOf(action));
  byId("values").style.setProperty("--widest", onlyCards ? "36px" : "92px");
  byId("values").scrollTop = 0;
  byId("values").replaceChildren(...frame.values.map(([action, value]) => {
    const bar = make("div", "bar"), played = action === frame.action;
    bar.style.width = (best === worst ? 100 : 4 + 96 * (value - worst) / (best - worst)) + "%";
    return make("div", classes("value", played && "played"), actionChips(action),
      make("b", "", decimal(value)), make("div", "", bar), make("small", "", played && "played"));
  }));
}

const MISTAKES = [...frames.keys()].filter(at => frames[at].mistake)
  .sort((a, b) => (frames[b].mistake.loss ?? -Infinity) - (frames[a].mistake.loss ?? -Infinity) || a - b);

function drawMistakes() {
  const buttons = MISTAKES.filter(mistakeAt).map(at => {
    const {deal, seat, action, mistake} = frames[at], trick = trickNumber(frames[at]);
    const moves = seesMove(at) ? [actionChips(mistake.own ?? action), " → ", actionChips(mistake.better)] : [];
    const loss = make("b", "bad", mistake.loss === null ? "?!" : decimal(-mistake.loss));
    return link(at, "row", at === place,
      make("span", "line", mistake.own ? make("span", "", mistake.agent) : who(seat), Object.assign(loss, {title: mistake.unit})),
      make("span", "line", make("span", "", ...moves), make("small", "", `deal ${deal + 1}, trick ${trick}`)));
  });
  const units = new Set(MISTAKES.map(at => frames[at].mistake).filter(each => each.loss !== null).map(each => each.unit));
  byId("costly").hidden = !match.judge && !MISTAKES.length;
  byId("costly").firstChild.replaceChildren("Mistakes ", make("small", "", units.size === 1 && "in " + [...units][0]));
  refill(byId("mistakes"), buttons.length ? buttons
    : [make("p", "", !match.judge ? "Only other seats' moves are marked here."
                   : viewer === OPEN ? "None was found." : "None was found for this seat.")]);
}

function drawForfeits() {
  byId("forfeits").hidden = !FORFEITS.length;
  refill(byId("forfeits"), FORFEITS.map(({at, seat}) => link(at, "", false,
    `${match.players[seat]} forfeited in deal ${frames[at].deal + 1}, trick ${trickNumber(frames[at])}`)));
}

function shape(tag, attributes, text = "") {
  const element = document.createElementNS(byId("plot").namespaceURI, tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.textContent = text;
  return element;
}

function drawPlot(frame) {
  const ends = frames.filter(each => each.result);
  const totals = SEATS.map(seat => [0, ...ends.map(each => each.seats[seat].score)]);
  const low = Math.min(...totals.flat()), high = Math.max(1, ...totals.flat());
  const x = deal => 32 + 198 * deal / deals.length, y = score => 102 - 94 * (score - low) / (high - low);
  const parts = [shape("rect", {x: x(frame.deal), y: 2, width: x(1) - x(0), height: 106, fill: "#ffffff18"})];
  const crowded = score => score && Math.abs(y(score) - y(0)) < 11;
  for (const score of [...new Set([low, 0, high])].filter(score => !crowded(score))) {
    parts.push(shape("line", {x1: x(0), x2: x(deals.length), y1: y(score), y2: y(score), stroke: "#4a4640"}),
               shape("text", {x: 27, y: y(score) + 3, "text-anchor": "end"}, minus(score)));
  }
  byId("plot").replaceChildren(...parts, ...totals.map((scores, seat) => shape("polyline", {
    points: scores.map((score, deal) => [x(deal), y(score)]),
    stroke: SEAT_COLOURS[seat], "stroke-width": 2, "stroke-linejoin": "round", fill: "none",
  })));
}

function drawScore(frame) {
  byId("legend").replaceChildren(...SEATS.map(seat =>
    make("div", "", who(seat), make("b", "", minus(frame.seats[seat].score)))));
  drawPlot(frame);
  const head = make("div", "row", make("small", "", "deal"), ...SEATS.map(seat => make("span", "", badge(seat))));
  refill(byId("sheet"), [head, ...deals.map((places, deal) => {
    const points = frames[places.at(-1)].result?.points;
    return link(places[0], "row", deal === frame.deal, make("small", "", deal + 1), ...SEATS.map(seat =>
      make("span", points?.[seat] < 0 ? "bad" : "", points ? signed(points[seat]) : "…")));
  })]);
}
