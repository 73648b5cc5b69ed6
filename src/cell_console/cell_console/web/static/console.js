// The cell's state, and the connection to it.

import { ask, hasToken, keepToken, poll } from "./api.js";
import { showControls } from "./controls.js";
import { byId, element, explanation, fill, setText, timeOf } from "./dom.js";
import { refreshLog, refreshPicture, showPicture } from "./pictures.js";

const ARMS = { simulated: "Simulated", mock: "Mock arm", real: "REAL ARM" };
const OFFLINE = {
  level: "error",
  title: "No connection",
  message: "The cell may still be working, and STOP here cannot reach it.",
  advice: "Use the emergency stop if the arm must stop. This page reconnects by itself.",
};
const LOCKED = { level: "unknown", title: "Enter the token", message: "", advice: "" };

let isOnline = false;

function showStatus({ level, title, message, advice }) {
  byId("banner").className = level;
  setText("title", title);
  setText("message", message);
  setText("advice", advice);
}

function showFault(fault) {
  byId("trouble").hidden = !fault;
  if (!fault) return;
  const when = fault.time ? timeOf(fault.time) : "earlier";
  setText("fault-time", fault.over ? `${when}, now over` : when);
  byId("fault").className = fault.over ? "unknown" : "error";
  fill("fault", fault.over ? { ...fault, advice: "" } : fault, explanation);
}

function show(state) {
  document.title = `${state.cell}: ${state.status.title}`;
  setText("identity", `${ARMS[state.drivers]} · ${state.cell} · ${state.bundle}`);
  showStatus(state.status);
  showFault(state.fault);
  fill("health", state.health, (lines) =>
    lines.map(({ name, level, message }) =>
      element("li", level, element("b", "", name), element("span", "", message)),
    ),
  );
}

function showConnection(state, isLocked = false) {
  isOnline = state !== null;
  byId("login").hidden = !isLocked;
  byId("main").hidden = isLocked;
  byId("main").classList.toggle("offline", !isOnline);
  showControls(state);
  if (state) return show(state);
  document.title = "Cell: no connection";
  showStatus(isLocked ? LOCKED : OFFLINE);
  showPicture({ note: "No picture." });
  if (isLocked && hasToken()) setText("login-note", "That token is wrong.");
}

async function refreshState() {
  try {
    showConnection(await ask("state", { patience: 2500 }));
  } catch (error) {
    showConnection(null, error.status === 401);
  }
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  // A header takes no other characters, and neither does a token.
  keepToken(byId("token").value.trim().replace(/[^!-~]/g, "?"));
  byId("token").value = "";
};
// A tablet that wakes must not pass off its last state as the present one.
document.onvisibilitychange = () => document.hidden && showConnection(null);

poll(300, refreshState);
poll(150, async () => isOnline && refreshPicture());
poll(2000, async () => isOnline && refreshLog());
