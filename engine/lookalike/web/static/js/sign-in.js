// Asking for the token, where the server has one.

import { request } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./notices.js";

export function signIn() {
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
    try {
      await request("session", {
        method: "POST",
        headers: { Authorization: `Bearer ${encodable(token.value)}` },
      });
      location.reload();
    } catch (error) {
      problem.textContent = error.status === 401 ? "That is not the token." : error.message;
    }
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
