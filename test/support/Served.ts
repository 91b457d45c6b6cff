/** A running `postrider serve`, called as a script would call it. */
import { readFileSync } from "node:fs"
import { join } from "node:path"
import type { deployment } from "./Command.js"

/** Calls a gateway's HTTP API with its token. With a body, the call is a POST. */
export const clientOf =
  (send: (path: string, init: RequestInit) => Promise<Response>, token: string) =>
  async (path: string, body?: unknown, headers: Record<string, string> = {}) => {
    const response = await send(path, {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body)
    })
    const text = await response.text()
    const isJson = response.headers.get("content-type")?.includes("json")
    return { status: response.status, body: isJson ? JSON.parse(text) : text }
  }

export const served = async (
  site: ReturnType<typeof deployment>,
  { tokenFile = "state.db.token", args = [] as Array<string> } = {}
) => {
  const gateway = site.serve(...args)
  const url = await gateway.url()
  const token = readFileSync(join(site.dir, tokenFile), "utf8").trim()
  return { ...gateway, url, token, call: clientOf((path, init) => fetch(url + path, init), token) }
}
