// The server renders and escapes all HTML. Text from a conversation is only ever set as textContent here.
const { thread, current } = document.body.dataset;
const isLive = "live" in document.body.dataset;
const $ = (id) => document.getElementById(id);
const SHOWN_JSON = 200_000;
let savedJson = "";

function notify(text) {
  $("notice").textContent = text ?? "";
  $("notice").hidden = !text;
}

async function request(url, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new Error(await response.text());
  return body ? response.json() : response.text();
}

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

function keepingPlace(change) {
  const view = $("content");
  const wasAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 80;
  change();
  if (wasAtEnd) view.scrollTop = view.scrollHeight;
}

let listing = 0;
async function refreshThreads() {
  const turn = ++listing;
  const limit = document.querySelectorAll(".thread").length;
  const html = await request(`/threads?current=${current}&limit=${limit}`);
  if (turn !== listing) return;
  const focused = document.activeElement.closest(".thread")?.href;
  $("threads").replaceChildren(parsed(html));
  [...document.querySelectorAll(".thread")].find((link) => link.href === focused)?.focus();
}

function setListing(isShown) {
  document.body.classList.toggle("listing", isShown);
  $("menu").setAttribute("aria-expanded", isShown);
}

const decide = (button, approved) => request(`${thread}/decide`, { approval: button.dataset.approval, approved });

const actions = {
  new: async () => location.assign((await request("/new", {})).url),
  delete: async () => location.assign((await request(`${thread}/delete`, {})).url),
  stop: () => request(`${thread}/stop`, {}),
  approve: (button) => decide(button, true),
  reject: (button) => decide(button, false),
  menu: () => setListing(!document.body.classList.contains("listing")),
  close: (button) => button.closest("dialog").close(),
  "ask-delete": () => $("confirm").showModal(),
  async json() {
    savedJson = await request(`${thread}/json`);
    const rest = savedJson.length > SHOWN_JSON ? "\n\n… Only the start is shown. Copy takes all of it." : "";
    $("json").querySelector("pre").textContent = savedJson.slice(0, SHOWN_JSON) + rest;
    $("copy").textContent = "Copy";
    $("json").showModal();
  },
  async copy(button) {
    await navigator.clipboard.writeText(savedJson);
    button.textContent = "Copied";
  },
  async earlier(button) {
    const html = await request(`${thread}/earlier/${button.dataset.end}`);
    const view = $("content");
    const fromEnd = view.scrollHeight - view.scrollTop;
    button.replaceWith(parsed(html));
    view.scrollTop = view.scrollHeight - fromEnd;
    view.focus();
  },
  async more(button) {
    const page = parsed(await request(`/threads?current=${current}&after=${button.dataset.after}`));
    const [last, next] = [button.previousElementSibling, page.querySelector("section")];
    const firstNew = page.querySelector(".thread");
    if (next && last.firstElementChild.textContent === next.firstElementChild.textContent) {
      last.append(...next.querySelectorAll(".thread"));
      next.remove();
    }
    button.replaceWith(firstNew ? page : "");
    firstNew?.focus();
  },
};

const busy = new WeakSet();
async function once(element, action) {
  if (busy.has(element)) return;
  busy.add(element);
  try {
    await action(element);
  } catch (error) {
    document.querySelector("dialog[open]")?.close();
    notify(error.message);
  } finally {
    busy.delete(element);
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (button) once(button, actions[button.dataset.action]);
});

$("threads").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const links = [...document.querySelectorAll(".thread")];
  if (!step) return;
  event.preventDefault();
  links[links.indexOf(document.activeElement) + step]?.focus();
});

// What the reader has folded or unfolded outlasts the next rendering of its message.
const folds = new Map();
document.addEventListener("click", (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (details?.dataset.key) folds.set(details.dataset.key, !details.open);
});

function showMessage(number, html) {
  const message = parsed(html).firstElementChild;
  for (const details of message.querySelectorAll("details")) details.open = folds.get(details.dataset.key) ?? details.open;
  const old = $(`m${number}`);
  if (old?.isEqualNode(message)) return;
  const focusedKey = old?.contains(document.activeElement) && document.activeElement.closest("details")?.dataset.key;
  if (old) old.replaceWith(message);
  else if (number === 0 || $(`m${number - 1}`)) $("messages").append(message);
  else location.reload();
  if (focusedKey) message.querySelector(`[data-key="${focusedKey}"] > summary`)?.focus();
}

function follow() {
  const events = new EventSource(`${thread}/events`);
  let state;
  events.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    keepingPlace(() => frame.messages.forEach(([number, html]) => showMessage(number, html)));
    $("blank").hidden = frame.count > 0;
    $("send").hidden = frame.replying;
    $("stop").hidden = !frame.replying;
    if (frame.title) document.title = $("title").textContent = frame.title;
    if (state !== (state = `${frame.count} ${frame.replying} ${frame.error}`)) {
      notify(frame.error);
      refreshThreads().catch((error) => notify(error.message));
    }
  };
  const gone = () => {
    events.close();
    notify("This conversation is no longer here. It may have been deleted.");
  };
  events.addEventListener("gone", gone);
  events.onerror = () => {
    state = undefined;
    if (events.readyState === EventSource.CLOSED) gone();
    else notify("The connection to the server is lost. Trying again…");
  };
  // A page in the browser's history would otherwise hold one of its few connections.
  addEventListener("pagehide", () => events.close(), { once: true });
}

function compose() {
  const form = $("composer");
  const box = form.elements.text;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!box.value.trim() || $("send").hidden) return;
    once(form, async () => {
      const text = box.value;
      await request(`${thread}/send`, { text });
      // Cleared only once it is saved, and without what was typed meanwhile.
      if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
      $("content").scrollTop = $("content").scrollHeight;
    });
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !$("stop").hidden) $("stop").click();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

if (thread) $("content").scrollTop = $("content").scrollHeight;
if (thread && isLive) {
  compose();
  addEventListener("pageshow", follow);
}
if (location.pathname === "/") setListing(true);
