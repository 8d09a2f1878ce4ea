// Asking for the token whenever the server does. The page waits beneath, and goes on where it was.

import { requestOnce } from "./api.js";
import { connection } from "./connection.js";
import { fill, h } from "./dom.js";
import { notice } from "./notices.js";
import { prose } from "./prose.js";
import { forgetUploads } from "./uploads.js";

const dialog = h("dialog.full-screen.sign-in", {
  "aria-label": "Sign in",
  closedby: "none",
  onclose: syncSignIn,
});

export function syncSignIn() {
  if (connection.state === "up") dialog.remove();
  else if (connection.state === "signed-out" && !dialog.matches(":modal")) {
    dialog.open = false;
    document.body.append(fill(dialog, form()));
    dialog.showModal();
  }
}

export async function signOut() {
  await requestOnce("session", { method: "DELETE" });
  await forgetUploads();
  location.replace("."); // the page holds pictures, and its address a search
}

function form() {
  const token = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    "aria-label": "Token",
    placeholder: "Token",
  });
  const problem = h("p.problem", { role: "alert" });

  async function submit(event) {
    event.preventDefault();
    const headers = { Authorization: `Bearer ${encodable(token.value)}` };
    await requestOnce("session", { method: "POST", headers }).catch((error) =>
      fill(problem, error.status === 401 ? "That is not the token." : prose(error.message)),
    );
  }

  return notice(
    "lock",
    "This collection is private",
    h("p", {}, "Enter the token that the server was started with."),
    h("form", { onsubmit: submit }, token, h("button.button.primary", {}, "Sign in")),
    problem,
  );
}

function encodable(text) {
  return text.trim().replace(/[^!-~]/g, "?");
}
