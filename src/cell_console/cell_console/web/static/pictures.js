// The camera, the parts seen, and the pick log with its pictures.

import { ask, Refusal } from "./api.js";
import { byId, element, fill, setText, timeOf } from "./dom.js";

let which = "live";
let opened = null;

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A canvas, since a browser would keep a shift's worth of images in its cache.
async function draw(id, { image, width, height, shapes, stale = false }) {
  const picture = byId(id);
  const [canvas, overlay] = picture.children;
  picture.classList.toggle("stale", stale);
  if (!image) return picture.classList.add("blank");
  const bytes = Uint8Array.from(atob(image), (letter) => letter.charCodeAt(0));
  const bitmap = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  picture.classList.remove("blank");
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const size = (13 * width) / (picture.clientWidth || width);
  const labels = shapes.flatMap(({ label }) => {
    if (!label) return [];
    const place = { x: Math.max(label.x, 0), y: Math.max(label.y - size / 3, size) };
    return [svg("text", { ...place, "font-size": size }, label.text)];
  });
  const paths = shapes.map(({ kind, path }) => svg("path", { class: kind, d: path }));
  overlay.replaceChildren(...paths, ...labels);
}

function listSeen(seen) {
  if (!seen?.length) return [element("li", "quiet", seen ? "Nothing on the table." : "Not known.")];
  return seen.map(({ name, fit, note }) => {
    const told = note || `fit ${Math.round(fit * 100)}%`;
    return element("li", "", element("span", "", name), element("span", "quiet", told));
  });
}

export async function showPicture(picture) {
  await draw("picture", picture);
  setText("picture-note", picture.note || (picture.image ? "" : "Waiting for a picture…"));
  setText("age", picture.seen ? `looked ${Math.round(picture.age)} s ago` : "");
  fill("seen", picture.seen ?? null, listSeen);
}

export async function refreshPicture() {
  await showPicture(await ask(`picture/${which}`).catch(() => ({ note: "No picture." })));
}

async function openFailure(failure) {
  opened = failure;
  byId("failure").hidden = false;
  draw("failure-picture", {});
  setText("failure-title", `${timeOf(failure.time)} · ${failure.title}`);
  setText("failure-message", failure.message);
  setText("failure-advice", failure.advice);
  byId("failure").scrollIntoView({ block: "nearest" });
  try {
    const picture = await ask(`log/${failure.number}`);
    if (opened === failure) await draw("failure-picture", picture);
  } catch (error) {
    if (opened === failure) setText("failure-advice", `No picture. ${error.message}`);
  }
}

function listFailures(failures) {
  if (!failures.length) return [element("li", "quiet", "None.")];
  return failures.map((failure) => {
    const title = failure.part ? `${failure.part}: ${failure.title}` : failure.title;
    const when = element("p", "quiet", timeOf(failure.time));
    const line = element("li", "", element("div", "", title, when));
    if (failure.picture) {
      line.append(element("button", "", "Picture"));
      line.lastChild.onclick = () => openFailure(failure);
    }
    return line;
  });
}

export async function refreshLog() {
  try {
    const { hours, attempts, successes, cycle_s_median: cycle, failures } = await ask("log");
    setText("period", `Last ${hours} hours`);
    // Rounded down, so that 100% means no failure at all.
    setText("rate", attempts ? `${Math.floor((1000 * successes) / attempts) / 10}%` : "–");
    setText("placed", `${successes} of ${attempts}`);
    setText("cycle", cycle === null ? "–" : `${cycle.toFixed(1)} s`);
    setText("log-note", "");
    fill("failures", failures, listFailures);
  } catch (error) {
    setText("log-note", `Not up to date. ${error instanceof Refusal ? error.message : ""}`);
  }
}

for (const name of ["live", "look"]) {
  byId(`show-${name}`).onclick = () => {
    which = name;
    byId("show-live").setAttribute("aria-pressed", name === "live");
    byId("show-look").setAttribute("aria-pressed", name === "look");
  };
}
byId("failure-close").onclick = () => (byId("failure").hidden = true);
