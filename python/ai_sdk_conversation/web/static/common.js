// The server renders and escapes all HTML. Text from a conversation is only ever set as textContent or as a value.
export const { thread, current } = document.body.dataset;
export const $ = (id) => document.getElementById(id);

// What a button with `data-action` does, by that name. Each module adds its own.
export const actions = {};
// A notice that outlasts the next action.
export const standing = { notice: null };

export function notify(text) {
  $("notice").textContent = text ?? "";
  $("notice").hidden = !text;
}

export async function request(url, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return body ? response.json() : response.text();
}

export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

const busy = new WeakSet();
export async function once(element, action) {
  if (busy.has(element)) return;
  busy.add(element);
  notify(standing.notice);
  try {
    await action(element);
  } catch (error) {
    document.querySelector("dialog[open]")?.close();
    notify(error.message);
  } finally {
    busy.delete(element);
  }
}
