// The deal's moves, a trick to a row. Each leads to the position in which it was chosen.

function moveButton(at) {
  const frame = frames[at], mistake = mistakeAt(at);
  const chips = seesMove(at) ? actionChips(frame.action, frame.marriage?.match(/\d+/)?.[0])
                             : make("span", "action", make("span", "chip unseen", "\u00a0"));
  const mark = mistake && (mistake.own ? make("b", "mark gain-mark", "!")
                         : mistake.loss === null ? make("b", "mark mild", "?!") : make("b", "mark", "?"));
  const button = link(at, classes("move", isStandIn(frame.seat, at) && "by-stand-in"), at === place, chips, mark);
  const marriage = seesMove(at) && frame.marriage ? `: marriage, ${frame.marriage}` : "";
  // The arrow keys reach every move, so Tab need not stop at each.
  return coloured(frame.seat, Object.assign(button, {tabIndex: -1, title: nameAt(frame.seat, at) + marriage}));
}

const takesTrick = at => Boolean(cardOf(frames[at].action)) && !frames[at + 1].trick.length;

function tricksOf(deal) {
  const tricks = [[]];
  for (const at of deals[deal].slice(0, -1)) {
    tricks.at(-1).push(at);
    if (takesTrick(at)) tricks.push([]);
  }
  return tricks.filter(trick => trick.length);
}

const forfeitNotes = at => (frames[at].forfeits ?? []).map(({seat}) =>
  make("div", "forfeit", match.players[seat] + " forfeits, and a stand-in plays on"));

function trickRow(trick, number) {
  const last = trick.at(-1), decided = takesTrick(last) && (viewer === OPEN || last < place);
  const winner = frames[last + 1].last_winner;
  return make("div", "row", make("small", "", number + 1), make("div", "plays", ...trick.map(moveButton)),
    make("div", "taker", decided && (SEATS.length > 3 ? badge(winner) : who(winner))));
}

function drawMoves(frame) {
  const end = deals[frame.deal].at(-1), result = frames[end].result;
  const gains = SEATS.filter(seat => result?.points[seat]).map(seat =>
    make("span", "who", badge(seat), signed(result.points[seat])));
  const ending = !result ? ["The record stops here"]
               : viewer !== OPEN && place !== end ? ["Result"]
               : gains.length ? gains : ["Nobody scores"];
  refill(byId("moves"), [
    ...tricksOf(frame.deal).flatMap((trick, number) => [...trick.flatMap(forfeitNotes), trickRow(trick, number)]),
    ...forfeitNotes(end), link(end, "row result", place === end, ...ending),
  ]);
}
