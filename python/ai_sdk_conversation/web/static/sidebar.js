// The list of threads, and the search.
import { $, actions, current, notify, parsed, request } from "./common.js";

const TYPING_MILLISECONDS = 200;
const links = () => [...document.querySelectorAll(".thread")];
const address = (more) => `/threads?${new URLSearchParams({ current, q: $("search").value, ...more })}`;

let listing = 0;
let listed = 0;
export async function refreshThreads(least = 0) {
  const turn = ++listing;
  const before = links().length;
  const html = await request(address({ limit: (listed = Math.max(listed, least, before)) }));
  if (turn !== listing || links().length > Math.max(before, listed)) return;
  const focused = document.activeElement.closest(".thread")?.href;
  $("threads").replaceChildren(parsed(html));
  links().find((link) => link.href === focused)?.focus();
}

// Each thread is a page of its own, and opening one should not lose the reader's place in the list.
export async function keepPlaceInList() {
  const [count, top, query] = JSON.parse(sessionStorage.place ?? "[0, 0]");
  addEventListener("pagehide", () => {
    sessionStorage.place = JSON.stringify([links().length, $("threads").scrollTop, $("search").value]);
  });
  if (query !== $("search").value) return;
  if (count > links().length) await refreshThreads(count);
  $("threads").scrollTop = top;
}

export function setListing(isShown) {
  document.body.classList.toggle("listing", isShown);
  $("menu").setAttribute("aria-expanded", isShown);
}

actions.menu = () => setListing(!document.body.classList.contains("listing"));

actions.more = async (button) => {
  const page = parsed(await request(address({ after: button.dataset.after })));
  const [last, next] = [button.previousElementSibling, page.querySelector("section")];
  const firstNew = page.querySelector(".thread");
  if (next && last.firstElementChild?.textContent === next.firstElementChild.textContent) {
    last.append(...next.querySelectorAll(".thread"));
    next.remove();
  }
  page.querySelector("p")?.remove();
  button.replaceWith(page);
  firstNew?.focus();
};

let typing;
$("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(async () => {
    await refreshThreads().catch((error) => notify(error.message));
    $("threads").scrollTop = 0;
  }, TYPING_MILLISECONDS);
});

$("sidebar").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [$("search"), ...links()];
  stops[stops.indexOf(document.activeElement) + step]?.focus();
});
