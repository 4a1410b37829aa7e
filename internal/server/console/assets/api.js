// Calls govd's API, as whoever is signed in.

/** A refusal or a failure, with the API's stable code. */
export class Problem extends Error {
  constructor({ code, detail, request_id }) {
    super(detail);
    Object.assign(this, { code, requestId: request_id });
  }
}

const broken = (signal) => new Problem(signal?.aborted ? { code: "CANCELLED", detail: "You cancelled it." }
  : { code: "UNAVAILABLE", detail: "The server did not answer, or its answer broke off." });

async function send(method, path, body, { accept = "application/json", signal } = {}) {
  const headers = { "Govd-Console": "1", "Content-Type": "application/json", Accept: accept };
  const response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) }).catch(() => Promise.reject(broken(signal)));
  if (response.ok) return response;
  if (response.status === 401 && path !== "session") dispatchEvent(new Event("signedout"));
  throw await response.json().then((problem) => new Problem(problem), () => broken(signal));
}

/** With exact, a number that JavaScript would round or respell keeps its text, which JSON.stringify gives back. */
export async function call(method, path, body, options = {}) {
  const response = await send(method, path, body, options);
  const text = await response.text().catch(() => Promise.reject(broken(options.signal)));
  const keep = (_, value, context) => (typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value);
  return text && JSON.parse(text, options.exact ? keep : undefined);
}

/** Runs a statement, and gives its rows as objects. */
export async function sql(statement, parameters) {
  const { columns, rows } = await call("POST", "api/v1/sql", { statement, parameters });
  return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));
}

/** Saves a reply as a file, once all of it has come. */
export async function download(filename, method, path, body, accept) {
  const response = await send(method, path, body, { accept });
  const content = await response.blob().catch(() => Promise.reject(broken()));
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })), download: filename });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Spells the parts of a name for SQL. */
export const quote = (...parts) => parts.map((part) => "`" + part.replaceAll("`", "``") + "`").join(".");

/** Spells text for a statement that takes no parameters. */
export const literal = (text) => "'" + text.replace(/[\\']/g, "\\$&") + "'";

/** Lists the tables and views that the user may see, each with its path and full name. */
export async function tables() {
  const all = await sql("SELECT * FROM system.information_schema.tables ORDER BY table_catalog = 'system', 1, 2, 3");
  return all.map((t) => {
    const path = [t.table_catalog, t.table_schema, t.table_name];
    return { path, name: path.join("."), isView: t.table_type === "VIEW", type: t.table_type, owner: t.table_owner, comment: t.comment, created: t.created };
  });
}
