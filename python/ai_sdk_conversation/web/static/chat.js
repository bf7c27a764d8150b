// A live chat: following a thread, writing in it, and revising it.
import { $, actions, notify, once, parsed, request, standing, thread } from "./common.js";
import { refreshThreads } from "./sidebar.js";
import { folds, showTarget } from "./thread.js";

const RETRY_MILLISECONDS = 1000;
const DRAFT = `draft ${thread}`;

const write = (action, body) => request(`${thread}/${action}`, body);
const idOf = (element) => element.closest("article").dataset.id;
const numberOf = (message) => Number(message.id.slice(1));
const decide = (button, approved) => write("decide", { approval: button.dataset.approval, approved });

// A page that shows the middle of a thread goes to its end, where the reply will be.
function goToEnd() {
  if ($("later")) location.assign(thread);
  else $("content").scrollTop = $("content").scrollHeight;
}

function ask(dialog, text) {
  $(dialog).querySelector("input, textarea").value = text;
  $(dialog).showModal();
}

Object.assign(actions, {
  new: async () => location.assign((await request("/new", {})).url),
  "ask-delete": () => $("confirm").showModal(),
  async delete() {
    const { url } = await write("delete", {});
    sessionStorage.removeItem(DRAFT);
    location.assign(url);
  },
  async stop() {
    $("composer").elements.text.focus();
    await write("stop", {});
  },
  approve: (button) => decide(button, true),
  reject: (button) => decide(button, false),
  rename: () => ask("rename", $("title").textContent),
  pin: (button) => write("pin", { pinned: button.textContent === "Pin" }),
  async edit(button) {
    $("edit").dataset.message = idOf(button);
    ask("edit", await request(`${thread}/text/${idOf(button)}`));
  },
  regenerate: (button) => write("regenerate", { message: idOf(button) }).then(goToEnd),
  async switch(button) {
    const number = numberOf(button.closest("article"));
    await write("switch", { message: idOf(button), index: Number(button.dataset.index) });
    if ($("later")) location.assign(`${thread}?n=${number}`);
  },
});

function showMessage(number, html) {
  const message = parsed(html).firstElementChild;
  for (const details of message.querySelectorAll("details")) details.open = folds.get(details.dataset.key) ?? details.open;
  const old = $(`m${number}`);
  message.toggleAttribute("data-found", old?.dataset.id === message.dataset.id && old.hasAttribute("data-found"));
  // A file's address is its position, so that of another version needs a new one to be fetched again.
  if (old && (old.dataset.id !== message.dataset.id || old.querySelector("img[src*='v=']"))) {
    for (const image of message.querySelectorAll("img")) image.src += `${image.src.includes("?") ? "&" : "?"}v=${message.dataset.id}`;
  }
  if (old?.isEqualNode(message)) return;
  const focused = old?.contains(document.activeElement) ? document.activeElement : null;
  const [key, isArrow] = [focused?.closest("details")?.dataset.key, focused?.closest(".versions")];
  if (old) old.replaceWith(message);
  else if (number === 0 || $(`m${number - 1}`)) $("messages").append(message);
  else location.reload();
  if (key) message.querySelector(`[data-key="${key}"] > summary`)?.focus();
  if (isArrow) {
    const arrows = [...message.querySelectorAll(".versions button:enabled")];
    (arrows.find((arrow) => arrow.ariaLabel === focused.ariaLabel) ?? arrows[0])?.focus({ preventScroll: true });
  }
}

function showFrame(frame, isFirst) {
  const view = $("content");
  const wasAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 80 && !$("later");
  frame.messages.forEach(([number, html]) => showMessage(number, html));
  for (let number = frame.count; $(`m${number}`); number++) $(`m${number}`).remove();
  if (!(isFirst && showTarget()) && wasAtEnd) view.scrollTop = view.scrollHeight;
  standing.notice = frame.error;
  document.body.classList.toggle("replying", frame.replying);
  $("blank").hidden = frame.count > 0;
  $("send").hidden = frame.replying;
  $("stop").hidden = !frame.replying;
  $("pin").textContent = frame.pinned ? "Unpin" : "Pin";
  if (frame.title) document.title = $("title").textContent = frame.title;
}

let events = null;
let frames = 0;
function follow() {
  if (events || document.hidden) return;
  const first = $("messages").querySelector("article");
  const shown = new URLSearchParams({ from: first ? numberOf(first) : 0, to: $("later")?.dataset.start ?? "" });
  events = new EventSource(`${thread}/events?${shown}`);
  let state;
  events.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    showFrame(frame, !frames++);
    if (state !== (state = JSON.stringify({ ...frame, messages: null }))) {
      notify(frame.error);
      refreshThreads().catch((error) => notify(error.message));
    }
  };
  const gone = () => {
    events?.close();
    notify("This conversation is no longer here. It may have been deleted.");
  };
  events.addEventListener("gone", gone);
  events.addEventListener("moved", ({ data }) => location.replace(`${thread}${data}`));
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

function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    once(form, action);
  });
  form.querySelector("textarea")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

// A dialog that fails stays open, so that what was typed in it is not lost.
function onDialog(dialog, action) {
  const problem = dialog.querySelector(".problem");
  dialog.addEventListener("close", () => (problem.hidden = true));
  onSubmit(dialog.querySelector("form"), ({ elements }) =>
    action(elements.text.value).then(
      () => dialog.close(),
      (error) => Object.assign(problem, { textContent: error.message, hidden: false }),
    ),
  );
}

function compose() {
  const box = $("composer").elements.text;
  const keepDraft = () => {
    sessionStorage.removeItem(DRAFT);
    if (box.value) sessionStorage.setItem(DRAFT, box.value);
  };
  box.value = sessionStorage.getItem(DRAFT) ?? "";
  box.addEventListener("input", () => box.value.length < 2 ** 20 && keepDraft());
  box.addEventListener("keydown", (event) => event.key === "Escape" && !$("stop").hidden && $("stop").click());
  onSubmit($("composer"), async () => {
    const text = box.value;
    if (!text.trim() || $("send").hidden) return;
    await write("send", { text });
    // Cleared only once it is saved, and without what was typed meanwhile.
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    keepDraft();
    goToEnd();
  });
}

if ($("composer")) {
  compose();
  onDialog($("rename"), async (title) => title === $("title").textContent || write("rename", { title }));
  onDialog($("edit"), (text) => write("edit", { message: $("edit").dataset.message, text }).then(goToEnd));
  follow();
  addEventListener("pageshow", follow);
  addEventListener("pagehide", unfollow);
  document.addEventListener("visibilitychange", () => (document.hidden ? unfollow() : follow()));
  document.addEventListener("rangechange", () => (unfollow(), follow()));
}
