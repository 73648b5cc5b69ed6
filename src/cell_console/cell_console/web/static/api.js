// The token goes in a header. A cookie would also reach every other server on this computer.

const TOKEN = "cell-token";

export class Refusal extends Error {
  constructor(status, told) {
    super(told.message);
    this.status = status;
    this.told = told;
  }
}

export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

export async function ask(path, { body, patience = 4000, priority = "auto" } = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const giveUp = new AbortController();
  const options = { headers, priority, signal: giveUp.signal };
  if (body) {
    headers["Content-Type"] = "application/json";
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  }
  const timer = setTimeout(() => giveUp.abort(), patience);
  try {
    const response = await fetch(`api/${path}`, options);
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    const answer = isJson
      ? await response.json()
      : { title: "Refused", message: await response.text(), advice: "" };
    if (!response.ok) throw new Refusal(response.status, answer);
    return answer;
  } finally {
    clearTimeout(timer);
  }
}

// One question at a time, and none from a hidden page, so that the cell can rest.
export async function poll(milliseconds, work) {
  for (;;) {
    if (!document.hidden) await work().catch(console.error);
    await new Promise((resume) => setTimeout(resume, milliseconds));
  }
}
