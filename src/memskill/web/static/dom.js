// Making elements. A string always becomes text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(make, name, children) {
  const [tag, ...classes] = name.split(".");
  const element = make(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "class") element.classList.add(...present([value]));
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** `h("a.quiet", { href }, "text", child)`. Empty children are left out. */
export const h = (name, ...children) => build((tag) => document.createElement(tag), name, children);
export const svg = (name, ...children) => build((tag) => document.createElementNS(SVG, tag), name, children);

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** As `fill`, for a list that may have lost a row: the keyboard stays at the same place in it. */
export function refill(element, ...children) {
  const at = [...element.querySelectorAll("li")].indexOf(document.activeElement.closest("li"));
  const rows = fill(element, ...children).querySelectorAll("li");
  const row = at >= 0 && rows[Math.min(at, rows.length - 1)];
  if (row) Object.assign(row, { tabIndex: -1 }).focus({ preventScroll: true });
}

let failures = 0;

/** An error has taken the place of something, which has to be drawn again even if it is the same. */
export const noteFailure = () => failures++;

/** Draw only what differs from last time. A click that brings the window forward must find its button still there. */
export function ifChanged(draw) {
  let last;
  return (data) => {
    const now = JSON.stringify([data, failures]);
    if (now !== last) draw(data);
    last = now;
  };
}

/** Call `action` once the calls have paused. */
export function settled(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
