// Moving through the match. The address says where we are: #deal=D&move=M&seat=S, from 0.

const clamped = (number, length) => Math.max(0, Math.min(number, length - 1));

function show(wanted) {
  const before = place;
  byId("place").value = place = clamped(wanted, frames.length);
  byId("viewer").value = viewer;
  const frame = frames[place];
  const stage = `deal ${frame.deal + 1} of ${deals.length}`;
  byId("heading").textContent = `${match.title}: ${frame.result?.verdict ? "match over" : stage}`;
  for (const unit in STOPS) {
    byId(unit + "-back").ariaDisabled = place === 0;
    byId(unit + "-on").ariaDisabled = place === frames.length - 1;
  }
  drawTable(frame, place === before + 1 && cardOf(frames[before].action));
  drawStory(frame);
  drawValues(frame);
  drawMoves(frame);
  drawMistakes();
  drawScore(frame);
}

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const number = name => /^\d+$/.test(address.get(name)) ? Number(address.get(name)) : null;
  const [deal, move, seat] = ["deal", "move", "seat"].map(number);
  const placed = deal !== null || move !== null, asked = address.get("seat");
  if (SEATS.includes(seat)) viewer = seat;
  else viewer = asked === OPEN || (placed && asked === null) ? OPEN : match.seat ?? OPEN;
  const places = deals[clamped(deal ?? 0, deals.length)];
  show(placed ? places[clamped(move ?? 0, places.length)] : match.start);
}

// Browsers refuse to change the address many times a second, as a held key or the slider would.
const SETTLING_MS = 350;
let settling;

function writeAddress(method) {
  clearTimeout(settling);
  settling = null;
  const {deal, move} = frames[place];
  const hash = `#deal=${deal}&move=${move}` + (viewer === OPEN ? "" : `&seat=${viewer}`);
  // A notebook's frame has no address of its own.
  if (location.protocol === "about:" || hash === location.hash) return;
  try {
    history[method](null, "", hash);
  } catch {
    // A sandbox may forbid it, and the page works without.
  }
}

// Steps replace the address, so that Back does not retrace every card.
function step(at, hurried = false) {
  show(at);
  clearTimeout(settling);
  if (hurried) settling = setTimeout(writeAddress, SETTLING_MS, "replaceState");
  else writeAddress("replaceState");
}

function jump(at, seat = viewer) {
  if (settling) writeAddress("replaceState");
  viewer = seat;
  show(at);
  writeAddress("pushState");
}

const STOPS = {
  move: () => true,
  trick: at => !frames[at].action || frames[at].move === 0 || takesTrick(at - 1),
  deal: at => frames[at].move === 0,
};

function nextStop(unit, direction) {
  let at = place + direction;
  while (frames[at] && !STOPS[unit](at)) at += direction;
  return at;
}

const VIEWS = [OPEN, ...SEATS];
const KEYS = {
  ArrowRight: () => nextStop("move", 1), ArrowLeft: () => nextStop("move", -1),
  ArrowDown: () => nextStop("trick", 1), ArrowUp: () => nextStop("trick", -1),
  PageDown: () => nextStop("deal", 1), PageUp: () => nextStop("deal", -1),
  Home: () => 0, End: () => frames.length - 1,
};

// The menu keeps the focus after a click, but its keys are only for someone who came by keyboard.
let menuWasClicked = false;
byId("viewer").onpointerdown = () => { menuWasClicked = true; };
byId("viewer").onblur = () => { menuWasClicked = document.activeElement === byId("viewer") && menuWasClicked; };
const isForTheMenu = ({target, key}) =>
  target === byId("viewer") && !menuWasClicked && !["ArrowLeft", "ArrowRight"].includes(key);

document.onkeydown = event => {
  if (event.ctrlKey || event.altKey || event.metaKey || isForTheMenu(event)) return;
  if (event.key in KEYS) step(KEYS[event.key](), event.repeat);
  else if (["v", "V"].includes(event.key)) jump(place, VIEWS[(VIEWS.indexOf(viewer) + 1) % VIEWS.length]);
  else return;
  event.preventDefault();
};

document.onclick = event => {
  const button = event.target.closest("[data-place]");
  if (!button) return;
  (button.closest("#moves") ? step : jump)(Number(button.dataset.place));
  // On a narrow screen the lists lie below the table.
  if (byId("table").getBoundingClientRect().top < 0) scrollTo(0, 0);
};

for (const unit in STOPS) {
  byId(unit + "-on").onclick = () => step(nextStop(unit, 1));
  byId(unit + "-back").onclick = () => step(nextStop(unit, -1));
}
byId("viewer").append(new Option("Open cards", OPEN),
  ...match.players.map((name, seat) => new Option(`Seat ${seat}: ${name}`, seat)));
byId("viewer").onchange = () => jump(place, VIEWS[byId("viewer").selectedIndex]);
byId("place").max = frames.length - 1;
byId("place").oninput = () => step(Number(byId("place").value), true);
byId("place").onchange = () => writeAddress("replaceState");
addEventListener("hashchange", () => {
  clearTimeout(settling);
  readAddress();
});
new ResizeObserver(fanHands).observe(byId("table"));
drawForfeits();
readAddress();
