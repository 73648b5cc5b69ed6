// The buttons that command the cell, the questions that they ask first, and their answers.

import { ask, Refusal } from "./api.js";
import { byId, element, explanation, fill, setText } from "./dom.js";

const ORDERS = ["pick", "clear", "reset", "home", "release", "retreat", "empty", "step"];
const STOP_TRIES = 3;
const QUESTION_LIFETIME = 60000;
const UNSURE = {
  title: "No answer from the console",
  message: "The order may or may not have arrived. It is not sent again.",
  advice: "Watch the state above before you press again.",
};

let state = null; // Null while there is no connection.
let question = null;
let refusal = null;
let retreat = null; // This page's own, until the cell has described it.
let sending = false;

function newId() {
  // randomUUID is withheld from a page that comes over plain HTTP.
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}

async function send(order) {
  if (!state || sending) return;
  question = refusal = null;
  sending = true;
  showControls(state);
  try {
    await ask("order", { body: { id: newId(), ticket: state.ticket, ...order } });
  } catch (error) {
    refusal = error instanceof Refusal ? error.told : UNSURE;
  }
  // Long enough to swallow a double tap, and for the next state to disable the buttons.
  setTimeout(() => (sending = false), 500);
}

async function stop() {
  question = refusal = retreat = null;
  for (let tries = 0; tries < STOP_TRIES; tries++) {
    try {
      await ask("stop", { body: {}, patience: 1500, priority: "high" });
      byId("stop-failed").hidden = true;
      return;
    } catch {
      byId("stop-failed").hidden = false;
    }
  }
}

function confirmFirst(text, yes, order) {
  question = { order, ends: performance.now() + QUESTION_LIFETIME };
  setText("question-text", text);
  setText("yes", yes);
  byId("question").hidden = false;
  byId("question").scrollIntoView({ block: "nearest" });
}

function confirmEmpty(target) {
  const what = target ? `'${target}'` : "every target";
  const text = `Is ${what} really empty? The arm will put parts there without looking.`;
  confirmFirst(text, "Yes, it is empty", { name: "empty", target });
}

function fillChoices(id, choices) {
  const chosen = byId(id).value;
  const options = (all) => all.map(([value, text]) => new Option(text, value, false, value === chosen));
  fill(id, choices, options);
}

function listTargets({ targets, mayEmpty }) {
  return targets.map(({ name, slots, full }) => {
    const told = slots > 1 ? `${full} of ${slots} full` : full ? "full" : "empty";
    const button = element("button", "", slots > 1 ? "Fresh tray" : "Mark empty");
    button.disabled = !(mayEmpty && full);
    button.onclick = () => confirmEmpty(name);
    const count = element("span", full ? "advice" : "quiet", told);
    return element("li", "", element("span", "", name), count, button);
  });
}

function listAnswer(answer) {
  if (!answer) return [];
  if (answer.ok && !answer.remaining.length) return [element("p", "", answer.message)];
  const left = (answer.remaining ?? []).map(({ part, title, advice }) =>
    element("p", "", part ? `Left ${part}: ${title}. ${advice}` : "Left an unknown object."),
  );
  return [...explanation(answer.ok ? { ...answer, advice: "" } : answer), ...left];
}

function showAnswer({ answer, fault, latched }) {
  if (answer?.asks && answer.id === retreat?.id) {
    const order = { name: "retreat", distance: retreat.distance, confirms: answer.id };
    retreat = null;
    confirmFirst(answer.message, "Retreat now", order);
  }
  const isAbove = latched || (fault && fault.message === answer?.message);
  const isMoot = !answer || answer.asks || answer.stopped || (!answer.ok && isAbove && !answer.remaining.length);
  const told = refusal ?? (isMoot || (latched && answer.ok) ? null : answer);
  byId("answer").className = told?.ok ? "ok" : "warning";
  fill("answer", told, listAnswer);
}

export function showControls(news) {
  state = news;
  const allowed = state?.allowed ?? [];
  for (const name of ORDERS) byId(name).disabled = sending || !allowed.includes(name);
  byId("step").hidden = !allowed.includes("step");
  // A question lapses with what it was asked about.
  if (question && (!allowed.includes(question.order.name) || performance.now() > question.ends)) {
    question = null;
  }
  byId("question").hidden = !question;
  if (!state) return;
  if (state.latched && allowed.includes("reset")) byId("stop-failed").hidden = true;
  fillChoices("part", [["", "Any"], ...state.parts.map((name) => [name, name])]);
  fillChoices("target", [["", "Its usual"], ...state.targets.map(({ name }) => [name, name])]);
  const jobs = state.jobs.map(({ number, parts }) => [`${number}`, `${number}: ${parts.join(", ")}`]);
  fillChoices("job", [["0", "All parts"], ...jobs]);
  byId("job-field").hidden = !jobs.length;
  fill("targets", { targets: state.targets, mayEmpty: allowed.includes("empty") }, listTargets);
  showAnswer(state);
}

// On the touch itself, since a finger that slides makes no click. A key makes one with no detail.
byId("stop").onpointerdown = stop;
byId("stop").onclick = (event) => event.detail || stop();
byId("pick").onclick = () =>
  send({ name: "pick", part: byId("part").value, target: byId("target").value });
byId("clear").onclick = () => send({ name: "clear", job: Number(byId("job").value) });
byId("reset").onclick = () => send({ name: "reset" });
byId("step").onclick = () => send({ name: "step" });
byId("empty").onclick = () => confirmEmpty("");
byId("home").onclick = () =>
  confirmFirst("The arm will rise and go home slowly. It does not look first. Is its way clear?", "Go home", { name: "home" });
byId("release").onclick = () =>
  confirmFirst("Whatever the fingers hold will fall. Is it supported?", "Open now", { name: "release" });
byId("retreat").onclick = () => {
  retreat = { name: "retreat", id: newId(), distance: Number(byId("distance").value) };
  send(retreat);
};
byId("yes").onclick = () => question && send(question.order);
byId("no").onclick = () => {
  question = null;
  byId("question").hidden = true;
};
