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

/** Call `action` once the calls have paused. */
export function settled(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
