import { $, actions, notify, once } from "./common.js";
import { keepPlaceInList, setListing } from "./sidebar.js";
import { showTarget } from "./thread.js";
import "./chat.js";

actions.close = (button) => button.closest("dialog").close();

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (button) once(button, actions[button.dataset.action]);
});

if ($("messages") && !showTarget()) $("content").scrollTop = $("content").scrollHeight;
if (location.pathname === "/") setListing(true);
keepPlaceInList().catch((error) => notify(error.message));
