// The match, what the reader may see of it, and the small pieces that every panel is made of.
const byId = id => document.getElementById(id);
const match = JSON.parse(byId("match").textContent), frames = match.frames;
const SEATS = match.players.map((_, seat) => seat);
const SEAT_COLOURS = ["#56b4e9", "#f0a030", "#e28fd0", "#5fd6b0", "#e8e36a"];
const PIPS = {C: "♣\ufe0e", D: "♦\ufe0e", H: "♥\ufe0e", S: "♠\ufe0e"};
const COURTS = {K: "♚", Q: "♛", J: "♞"};
const OPEN = "all";

// A place is an index into the frames. Each deal is the list of its places.
const deals = [];
frames.forEach((frame, at) => (deals[frame.deal] ??= []).push(at));
let place = 0, viewer = OPEN;

const seesHand = seat => viewer === OPEN || viewer === seat;

// Later moves name cards that are yet to be drawn, and earlier deals cards that are hidden again.
function seesMove(at) {
  if (viewer === OPEN) return true;
  if (frames[at].deal !== frames[place].deal) return false;
  return at < place || (at === place && viewer === frames[at].seat);
}

// A judge's opinion names the mover's cards, so it goes with that hand.
const mistakeAt = at => seesHand(frames[at].seat) ? frames[at].mistake : undefined;

const FORFEITS = frames.flatMap((frame, at) => (frame.forfeits ?? []).map(({seat}) => ({at, seat})));
const isStandIn = (seat, at) => FORFEITS.some(each => each.seat === seat && each.at <= at);
const nameAt = (seat, at) => isStandIn(seat, at) ? "The stand-in for " + match.players[seat] : match.players[seat];

// Strings become text nodes, so nothing from a record is ever read as markup.
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), {className});
  element.append(...children.filter(child => child || child === 0));
  return element;
}

const withId = (id, element) => Object.assign(element, {id});
const classes = (...names) => names.filter(Boolean).join(" ");
const minus = number => String(number).replace("-", "−");
const signed = number => (number > 0 ? "+" : "") + minus(number);
const decimal = number => minus(number.toFixed(2).replace(/^-(?=0\.00$)/, ""));

function coloured(seat, element) {
  element.style.setProperty("--seat", SEAT_COLOURS[seat]);
  return element;
}

const badge = seat => coloured(seat, make("span", "badge", seat));

// Agents' names differ at either end, so where one does not fit it loses its middle.
function who(seat) {
  // The badge already tells namesakes apart.
  const letters = [...match.players[seat].replace(RegExp(` \\(${seat}\\)$`), "")];
  const cut = letters.length > 9 ? -4 : letters.length;
  const ends = [letters.slice(0, cut), letters.slice(cut)].map(end => make("span", "", end.join("")));
  const element = make("span", "who", badge(seat), make("span", "name", ...ends));
  return Object.assign(element, {title: match.full_names[seat]});
}

// A button that goes to a place. The navigation listens for all of them.
function link(at, className, current, ...children) {
  const button = make("button", className, ...children);
  button.dataset.place = at;
  if (current) button.setAttribute("aria-current", "true");
  return button;
}

const rankOf = name => name[0].replace("T", "10");
const colourOf = name => "DH".includes(name[1]) && "red";
const cardOf = action => action?.match(/[2-9TJQKA][CDHS]$/)?.[0];

function card(name, ...marks) {
  if (!name) return make("div", "card back");
  const court = COURTS[name[0]];
  const element = make("div", classes("card", colourOf(name), court && "court", ...marks),
    make("span", "index", rankOf(name) + "\n" + PIPS[name[1]]),
    make("span", "emblem", court ?? PIPS[name[1]]));
  return Object.assign(element, {role: "img", ariaLabel: rankOf(name) + PIPS[name[1]]});
}

const chip = name => make("span", classes("chip", colourOf(name)), rankOf(name) + PIPS[name[1]]);

function actionChips(action, worth = "") {
  const name = cardOf(action);
  if (!name) return make("span", "action", make("span", "chip word", action));
  return make("span", "action", action !== name && make("span", "chip marriage", `marry ${worth}`.trim()), chip(name));
}

// Scrolls only the list: scrollIntoView would move the page too, and a notebook around it.
function reveal(list, item) {
  if (!item) return;
  const box = list.getBoundingClientRect(), {top, bottom} = item.getBoundingClientRect();
  const heading = item.offsetHeight;  // One may be stuck to the top.
  list.scrollTop += Math.min(top - heading - box.top, 0) + Math.max(bottom - box.bottom, 0);
}

// Replaces what a list holds, and keeps its focus.
function refill(list, children) {
  const focused = list.contains(document.activeElement) && document.activeElement.dataset.place;
  list.replaceChildren(...children);
  if (focused) list.querySelector(`[data-place="${focused}"]`)?.focus({preventScroll: true});
  reveal(list, list.querySelector("[aria-current]"));
}
