// The table: seats around the trick, with the viewer at the bottom.

// For each seat in turn, its area of the grid and where its card lies, in card widths.
const SEATING = {
  2: [["bottom", .54, .14], ["top", -.54, -.14]],
  3: [["bottom", 0, .5], ["upper-left", -1.06, -.3], ["upper-right", 1.06, -.3]],
  4: [["bottom", 0, .74], ["left", -1.06, 0], ["top", 0, -.74], ["right", 1.06, 0]],
  5: [["bottom", 0, .86], ["left", -1.06, .62], ["upper-left", -.54, -.86],
      ["upper-right", .54, -.86], ["right", 1.06, .62]],
}[SEATS.length];
const CARD_HEIGHT = 1.4, NARROWEST_STEP = .44, ROW_STEP = .78, LOOSEST_ROW_STEP = 1, LIFT = 9;

const seatingOf = seat => SEATING[(seat - (viewer === OPEN ? 0 : viewer) + SEATS.length) % SEATS.length];

function plate(frame, number) {
  const seat = frame.seats[number], points = frame.result?.points[number];
  const figure = (label, value, className = "") => make("span", className, label + " ", make("b", "", value));
  const notes = seat.notes.map(note => {
    const [, label, value] = note.match(/^(\D+) (\d+)$/) ?? [];
    return label ? figure(label, value) : make("span", "note", note);
  });
  const score = figure("score", minus(seat.score));
  if (points && seat.hand.length) score.append(" ", make("b", "", `(${signed(points)})`));
  const name = who(number);
  if (seat.is_dealer) name.append(Object.assign(make("span", "dealer", "D"), {title: "Dealer"}));
  return make("div", "plate", name, make("div", "tally", score,
    seat.in_danger ? figure("tricks", seat.tricks + "!", "danger") : figure("tricks", seat.tricks),
    isStandIn(number, place) && make("span", "stand-in", "stand-in"),
    ...notes, seat.captured.length > 0 && make("span", "action", ...seat.captured.map(chip))));
}

function hand(frame, number) {
  const seat = frame.seats[number], known = seesHand(number) ? seat.hand : seat.shown;
  if (frame.result && !seat.hand.length) {
    const points = frame.result.points[number];
    return make("div", "hand", make("div", classes("gain", points > 0 && "good", points < 0 && "bad"), signed(points)));
  }
  const moving = number === frame.seat && seesHand(number), mistake = moving && frame.mistake;
  const faulty = mistake && cardOf(mistake.own ?? frame.action);
  const faces = known.map(name => card(name,
    moving && name === cardOf(frame.action) && "played", name === faulty && "played faulty",
    mistake && name === cardOf(mistake.better) && "better"));
  return make("div", "hand", ...seat.hand.slice(known.length).map(() => card(null)), ...faces);
}

function seatAt(frame, number) {
  const [area] = seatingOf(number);
  const element = make("section", classes("seat", area, frame.seat === number && !frame.result && "to-move"),
    plate(frame, number), hand(frame, number));
  element.style.gridArea = area;
  element.dataset.seat = number;
  return element;
}

// Sizes cards so that a full hand would fill its box, in as many rows as makes them largest.
function fan(box, widest) {
  const cards = [...box.querySelectorAll(".card")];
  const width = box.clientWidth - 6, height = box.clientHeight - LIFT;
  const [size, most] = [1, 2, 3, 4].map(rows => {
    const most = Math.ceil(match.hand_size / rows);
    return [Math.min(width / (1 + (most - 1) * NARROWEST_STEP),
                     height / (CARD_HEIGHT + (rows - 1) * ROW_STEP), widest), most];
  }).reduce((best, each) => each[0] > 1.15 * best[0] ? each : best);
  const rows = Math.ceil(cards.length / most), longest = Math.ceil(cards.length / rows);
  const across = Math.min(1.06 * size, (width - size) / Math.max(longest - 1, 1));
  const down = Math.min(LOOSEST_ROW_STEP * size, (height - CARD_HEIGHT * size) / Math.max(rows - 1, 1));
  const spare = height - CARD_HEIGHT * size - (rows - 1) * down;
  const top = LIFT - 2 + (box.closest(".bottom") ? spare : 0);
  box.classList.toggle("one-row", rows === 1);
  for (let row = 0; row < rows; row++) {
    const inRow = cards.splice(0, Math.ceil(cards.length / (rows - row)));
    const left = (box.clientWidth - size - across * (inRow.length - 1)) / 2;
    inRow.forEach((element, at) => {
      Object.assign(element.style, {fontSize: size + "px", left: left + at * across + "px", top: top + row * down + "px"});
      // A sliver of an emblem is only clutter.
      element.classList.toggle("covered", row < rows - 1 || (at < inRow.length - 1 && across < .75 * size));
    });
  }
}

function fanHands() {
  const table = byId("table"), widest = Math.min(table.clientWidth / 5, table.clientHeight / 6.6);
  table.style.setProperty("--widest-card", widest + "px");
  for (const box of table.querySelectorAll(".hand")) fan(box, widest);
}

// A finished trick stays on the table until the next is led.
function centre(frame, justPlayed) {
  const taken = !frame.trick.length && frame.last_winner !== null;
  const cards = new Map(taken ? frame.last_trick : frame.trick);
  const trick = withId("trick", make("div", taken ? "taken" : "", ...SEATS.map(seat => {
    const name = cards.get(seat), [, x, y] = seatingOf(seat);
    const element = name ? card(name, taken && seat === frame.last_winner && "winner", name === justPlayed && "fresh")
                         : make("div", "spot");
    element.style.cssText = `--x: ${x}; --y: ${y}`;
    return element;
  })));
  const reach = axis => 2 * Math.max(...SEATING.map(spot => Math.abs(spot[axis])));
  trick.style.cssText = `--across: ${reach(1) + 1.1}; --down: ${reach(2) + CARD_HEIGHT + .1}`;
  const caption = taken ? [badge(frame.last_winner), " takes the trick"]
                : frame.trick.length ? [badge(frame.trick[0][0]), " led"] : [];
  trick.append(withId("caption", make("div", "", make("span", "", ...caption))));
  const outcome = frame.result?.outcome;
  return withId("centre", make("div", "", trick, outcome && withId("verdict", make("div", "", outcome))));
}

function facts(frame) {
  const closed = deals[frame.deal].some(at => at < place && frames[at].action === "close");
  const stock = frame.stock > 0 &&
    withId("stock", make("div", closed ? "closed" : "", card(frame.face_up), card(null)));
  return withId("facts", make("div", "", stock, ...frame.facts.map(fact => make("span", "", fact))));
}

function lastTrick(frame) {
  const cards = frame.last_trick.map(([seat, name]) => card(name, seat === frame.last_winner && "winner"));
  const shown = frame.trick.length && cards.length;
  const parts = shown ? [make("span", "", "last trick ", badge(frame.last_winner)), make("div", "", ...cards)] : [];
  return withId("last", make("div", "", ...parts));
}

function drawTable(frame, justPlayed) {
  byId("table").className = "seats-" + SEATS.length;
  byId("table").replaceChildren(
    ...SEATS.map(seat => seatAt(frame, seat)), centre(frame, justPlayed), facts(frame), lastTrick(frame));
  fanHands();
}
