// Requests to the server.

const RETRIES = 2;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options = {}, retries = RETRIES) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new Refusal(0, "The server does not answer. Is `lookalike serve` still running?");
  });
  if (response.ok) return response;
  if (response.status === 503 && retries) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    return request(path, options, retries - 1);
  }
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The server failed with status ${response.status}.`);
}

export async function get(path, signal) {
  return (await request(path, { signal })).json();
}

export async function post(path, content, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(content), signal });
  return response.status === 204 ? null : response.json();
}

export function upload(path, file, options, signal) {
  const body = new FormData();
  body.append("image", file, "image");
  if (options) body.append("options", JSON.stringify(options));
  return request(`${path}/upload`, { method: "POST", body, signal });
}

export function pictureUrl({ id, time, page }, size = "thumbnail") {
  const place = page ? `?page=${page}` : time != null ? `?time=${time}` : "";
  return `api/images/${id}/${size}${place}`;
}
