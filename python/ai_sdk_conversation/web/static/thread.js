// Reading a thread: more of its messages, the one that a link leads to, and its JSON.
import { $, actions, parsed, request, thread } from "./common.js";

const SHOWN_JSON = 200_000;
let savedJson = "";

const announceRange = () => document.dispatchEvent(new Event("rangechange"));

actions.json = async () => {
  savedJson = await request(`${thread}/json`);
  const rest = savedJson.length > SHOWN_JSON ? "\n\n… Only the start is shown. Copy takes all of it." : "";
  $("json").querySelector("pre").textContent = savedJson.slice(0, SHOWN_JSON) + rest;
  $("copy").textContent = "Copy";
  $("json").showModal();
};

actions.copy = async (button) => {
  await navigator.clipboard.writeText(savedJson);
  button.textContent = "Copied";
};

actions.earlier = async (button) => {
  const html = await request(`${thread}/earlier/${button.dataset.end}`);
  const view = $("content");
  const fromEnd = view.scrollHeight - view.scrollTop;
  button.replaceWith(parsed(html));
  view.scrollTop = view.scrollHeight - fromEnd;
  view.focus();
  announceRange();
};

actions.later = async (button) => {
  button.replaceWith(parsed(await request(`${thread}/later/${button.dataset.start}`)));
  $("content").focus();
  announceRange();
};

// What the reader has folded or unfolded outlasts the next rendering of its message.
export const folds = new Map();
document.addEventListener("click", (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (details?.dataset.key) folds.set(details.dataset.key, !details.open);
});

function firstMatch(element, text) {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu");
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const found = !walker.currentNode.parentElement.closest("header") && pattern.exec(walker.currentNode.data);
    if (!found) continue;
    const range = new Range();
    range.setStart(walker.currentNode, found.index);
    range.setEnd(walker.currentNode, found.index + found[0].length);
    return range;
  }
}

// Unfolds and marks the match. A tool's result is shown with its call, in an earlier message.
export function showTarget() {
  const target = $(`m${$("messages").dataset.target}`);
  if (!target) return false;
  const text = new URLSearchParams(location.search).get("q")?.trim();
  let [message, range] = [target, undefined];
  while (text && message && !(range = firstMatch(message, text))) message = message.previousElementSibling;
  if (!range) for (message = target; message.hidden && message.previousElementSibling; ) message = message.previousElementSibling;
  const holder = range?.startContainer.parentElement;
  for (let fold = holder?.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    folds.set(fold.dataset.key, (fold.open = true));
  }
  (holder ?? message).scrollIntoView({ block: "center" });
  if (!range) return message.setAttribute("data-found", ""), true;
  window.CSS.highlights?.set("found", new Highlight(range));
  for (const box of [holder.closest("pre"), $("content")].filter(Boolean)) {
    box.scrollTop += range.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
  }
  return true;
}
