// Text from the cell reaches the page only through these, and so only ever as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const shown = new Map();

// Rebuilds only on a change, since that loses a tap in progress and closes an open list.
export function fill(id, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(id) === key) return;
  shown.set(id, key);
  byId(id).replaceChildren(...build(data));
}

export function explanation({ title, message, advice }) {
  return [element("b", "", title), element("p", "", message), element("p", "advice", advice)];
}

export function timeOf(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  return isToday ? time.toLocaleTimeString() : time.toLocaleString();
}
