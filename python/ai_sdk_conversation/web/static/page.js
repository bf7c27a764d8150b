// The server renders and escapes all HTML. Text from a conversation is only ever set as textContent here.
const { thread, current } = document.body.dataset;
const isLive = "live" in document.body.dataset;
const $ = (id) => document.getElementById(id);
const SHOWN_JSON = 200_000;
const RETRY_MILLISECONDS = 1000;
let savedJson = "";
let saveError = null;

function notify(text) {
  $("notice").textContent = text ?? "";
  $("notice").hidden = !text;
}

async function request(url, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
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
let listed = 0;
async function refreshThreads(least = 0) {
  const turn = ++listing;
  const limit = (listed = Math.max(listed, least, document.querySelectorAll(".thread").length));
  const html = await request(`/threads?current=${current}&limit=${limit}`);
  if (turn !== listing || document.querySelectorAll(".thread").length > limit) return;
  const focused = document.activeElement.closest(".thread")?.href;
  $("threads").replaceChildren(parsed(html));
  [...document.querySelectorAll(".thread")].find((link) => link.href === focused)?.focus();
}

// Each thread is a page of its own, and opening one should not lose the reader's place in the list.
async function keepPlaceInList() {
  const [count, top] = JSON.parse(sessionStorage.place ?? "[0, 0]");
  addEventListener("pagehide", () => {
    sessionStorage.place = JSON.stringify([document.querySelectorAll(".thread").length, $("threads").scrollTop]);
  });
  if (count > document.querySelectorAll(".thread").length) await refreshThreads(count);
  $("threads").scrollTop = top;
}

function setListing(isShown) {
  document.body.classList.toggle("listing", isShown);
  $("menu").setAttribute("aria-expanded", isShown);
}

const write = (action, body) => request(`${thread}/${action}`, body);
const decide = (button, approved) => write("decide", { approval: button.dataset.approval, approved });

const actions = {
  new: async () => location.assign((await request("/new", {})).url),
  delete: async () => location.assign((await request(`${thread}/delete`, {})).url),
  async stop() {
    $("composer").elements.text.focus();
    await request(`${thread}/stop`, {});
  },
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
  notify(saveError);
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

let events = null;
function follow() {
  if (events || document.hidden) return;
  events = new EventSource(`${thread}/events`);
  let state;
  events.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    keepingPlace(() => frame.messages.forEach(([number, html]) => showMessage(number, html)));
    for (let number = frame.count; $(`m${number}`); number++) $(`m${number}`).remove();
    saveError = frame.error;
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
    events?.close();
    notify("This conversation is no longer here. It may have been deleted.");
  };
  events.addEventListener("gone", gone);
  events.onerror = async ({ target }) => {
    state = undefined;
    if (target.readyState !== EventSource.CLOSED) return notify("The connection to the server is lost. Trying again…");
    // An event source does not say why it was refused, and a request does. After a restart it is the login.
    const refusal = await request(`${thread}/earlier/0`).then(() => null, (error) => error);
    if (refusal?.status === 404) return gone();
    if (refusal) notify(refusal.message);
    setTimeout(() => events === target && (unfollow(), follow()), RETRY_MILLISECONDS);
  };
}

// A browser has only six connections to a server, so a page that is out of sight gives up its own.
function unfollow() {
  events?.close();
  events = null;
}

function compose() {
  const form = $("composer");
  const box = form.elements.text;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!box.value.trim() || $("send").hidden) return;
    once(form, async () => {
      const text = box.value;
      await write("send", { text });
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
  addEventListener("pagehide", unfollow);
  document.addEventListener("visibilitychange", () => (document.hidden ? unfollow() : follow()));
}
if (location.pathname === "/") setListing(true);
keepPlaceInList().catch((error) => notify(error.message));
