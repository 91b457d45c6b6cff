import { expect, it } from "vitest"
import { chat, host, token } from "./Host.js"

it("every route of the OpenAPI document, the metrics and the console answer 401 without the token", async () => {
  const { call, url } = await host()
  const { paths, security } = (await call("/api/openapi.json")).body
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method, path])
  )
  expect(routes).toContainEqual(["post", "/api/outbox/{id}/retry"])
  expect(security).toEqual([{ token: [] }])
  for (const [method, path] of [...routes, ["get", "/metrics"], ["get", "/api/openapi.json"], ["get", "/"]]) {
    for (const headers of [{}, { authorization: `Bearer ${token}x` }, { cookie: `token=${token}` }]) {
      const response = await fetch(`${url}${path}?token=${token}`, { method, headers })
      expect([path, response.status, response.headers.get("www-authenticate")]).toEqual([path, 401, "Bearer"])
    }
  }
})

it("a page of another site is refused even with the token, and may not frame the console", async () => {
  const { call, url, origin, texts } = await host()
  const send = async (headers) => (await call("/api/messages", { ...chat, body: { text: "a" } }, headers)).status
  expect(await send({ origin: "https://other.example" })).toBe(403)
  expect(await send({ origin: "null" })).toBe(403)
  expect(await send({ origin: "http://127.0.0.1:1", "sec-fetch-site": "same-site" })).toBe(403)
  expect(texts()).toEqual([])
  expect(await send({ origin })).toBe(200)
  expect(await send({ origin: "https://proxy.example", "sec-fetch-site": "same-origin" })).toBe(200)

  const { headers } = await fetch(`${url}/`)
  expect(headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'sha256-.*frame-ancestors 'none'/
  )
  expect([headers.get("set-cookie"), headers.get("access-control-allow-origin")]).toEqual([null, null])
})

it("a login code gives the token once, while it lasts, and opens nothing else", async () => {
  const withCode = { authorization: "Bearer code" }
  const { call } = await host({ login: { code: "code", expiresAt: Number.POSITIVE_INFINITY } })
  expect((await call("/api/status", undefined, withCode)).status).toBe(401)
  expect((await call("/login", undefined, { authorization: "Bearer guess" })).status).toBe(401)
  expect((await call("/login", undefined, withCode)).body).toEqual({ token })
  expect((await call("/login", undefined, withCode)).status).toBe(401)
  const late = await host({ login: { code: "code", expiresAt: Date.now() } })
  expect((await late.call("/login", undefined, withCode)).status).toBe(401)
})

it("a webhook's body is limited, whether or not its length is announced", async () => {
  const { url, pane } = await host({ limits: { webhookBytes: 100 } })
  expect((await pane("", { id: "a", text: "a".repeat(100) })).status).toBe(413)
  const body = new Blob(["a".repeat(101)]).stream()
  expect((await fetch(`${url}/webhooks/pane`, { method: "POST", body, duplex: "half" })).status).toBe(413)
  expect((await fetch(`${url}/webhooks/%zz`, { method: "POST" })).status).toBe(404)
})
