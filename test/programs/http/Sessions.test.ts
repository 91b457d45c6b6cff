import { Effect } from "effect"
import { Agent } from "postrider"
import { expect, it } from "vitest"
import { host } from "./Host.js"

it("an operator finds a session, and clears it together with its running turn", async () => {
  const sessionIds = []
  const agent = Agent.fromEffect(({ text, sessionId }) => {
    sessionIds.push(sessionId)
    return text === "hang" ? Effect.never : Effect.succeed("ok")
  })
  const { call, platform, texts } = await host({ agent })
  platform.inject({ text: "Other", target: { kind: "direct", id: "other" } })
  platform.inject("hang")
  await expect.poll(() => sessionIds).toHaveLength(2)
  expect((await call("/api/sessions")).body.total).toBe(2)
  expect((await call("/api/sessions?channel=pane")).body.items).toEqual([])
  const [session, ...others] = (await call("/api/sessions?search=HANG")).body.items
  expect([session, others]).toMatchObject([
    { agent: "default", title: "hang", target: { id: "chat" }, paused: false },
    []
  ])

  expect((await call("/api/sessions/clear", { sessionKey: "none" })).status).toBe(404)
  expect((await call("/api/sessions/clear", { sessionKey: session.sessionKey })).status).toBe(204)
  expect((await call("/api/inbox?search=hang")).body.items).toMatchObject([{ problem: "the session was cleared" }])
  platform.inject("again")
  await expect.poll(() => texts("chat")).toEqual(["ok"])
  expect(sessionIds[2]).not.toBe(session.sessionId)
})
