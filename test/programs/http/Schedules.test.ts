import { Effect, Layer } from "effect"
import { Agent, MemoryState, Reminders } from "postrider"
import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
import { host } from "./Host.js"

it("an operator lists, runs, cancels and resumes a schedule", async () => {
  const schedules = { "new year": { channel: "qa", to: "chat", cron: "@yearly", timezone: "UTC", text: "Cheers" } }
  const { call, texts } = await host({ schedules })
  const dueAt = Date.UTC(new Date().getUTCFullYear() + 1)
  const listed = async () => (await call("/api/schedules")).body.items
  expect(await listed()).toMatchObject([{ name: "new year", action: "post", timing: "cron @yearly UTC", dueAt }])

  const run = () => call("/api/schedules/new%20year/run", {}, { "idempotency-key": "once" })
  const first = await run()
  expect(first).toMatchObject({ status: 202, body: { intentId: expect.any(String) } })
  expect(await run()).toEqual(first)
  await until(() => texts().length > 0)
  expect(texts()).toEqual(["Cheers"])

  expect((await call("/api/schedules/new%20year/cancel", {})).status).toBe(204)
  expect((await listed())[0].dueAt).toBeUndefined()
  await call("/api/schedules/new%20year/resume", {})
  expect((await listed())[0].dueAt).toBe(dueAt)
  for (const action of ["run", "cancel", "resume"])
    expect((await call(`/api/schedules/easter/${action}`, {})).status).toBe(404)
})

it("an operator lists, runs and cancels people's reminders", async () => {
  const agent = Agent.fromEffect((prompt) =>
    Effect.as(Reminders.add(prompt, { [prompt.text]: "1 day", text: `Reminder ${prompt.text}` }), "Set.")
  )
  const { call, platform, texts } = await host({
    agent: Layer.provide(agent, MemoryState.layer),
    settings: { senderPolicy: "open" }
  })
  for (const [index, text] of ["in", "every"].entries()) {
    platform.inject({ text, sender: { id: "@anna:example.org" } })
    await until(() => texts().length > index)
  }
  const listed = async (query = "") => (await call(`/api/reminders${query}`)).body
  const { items } = await listed("?channel=qa&person=%40anna%3Aexample.org")
  expect(items).toMatchObject([{ timing: "once", person: { id: "@anna:example.org" } }, { timing: "every 1 d" }])
  expect(await listed("?person=ben")).toEqual({ items: [], total: 0 })
  expect((await call("/api/schedules")).body).toEqual({ items: [] })

  const act = async ({ id }, action) =>
    (await call(`/api/reminders/qa/%40anna%3Aexample.org/${id}/${action}`, {})).status
  for (const item of items) expect(await act(item, "run")).toBe(204)
  await expect.poll(() => texts().slice(2).toSorted()).toEqual(["Reminder every", "Reminder in"])
  await expect.poll(listed).toEqual({ items: [items[1]], total: 1 })
  expect([await act(items[1], "cancel"), await act(items[1], "cancel"), await act(items[0], "run")]).toEqual([
    204, 404, 404
  ])
})
