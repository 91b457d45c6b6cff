/** What an operator does in the console, in a real browser. */
import { rmSync } from "node:fs"
import { join, resolve } from "node:path"
import { Effect, Layer } from "effect"
import { Agent, MemoryState, Reminders } from "postrider"
import { expect, it, onTestFinished } from "vitest"
import { host, token } from "../programs/http/Host.js"
import { phone, soon, useBrowser } from "../support/Browser.js"
import { deployment } from "../support/Command.js"
import { FakeTelegram, telegramError } from "../support/FakeTelegram.js"
import { served } from "../support/Served.js"

const { signIn } = useBrowser()

const withTelegram = async (settings: object, more: object = {}) => {
  const telegram = await new FakeTelegram().start()
  onTestFinished(() => telegram.stop())
  const config = { channels: { ops: { type: "telegram", ...telegram.settings, ...settings } }, ...more }
  const site = deployment(config)
  return { telegram, config, site, gateway: await served(site) }
}

it("an operator lets a stranger in, finds a refused answer by keyboard, and mends it from its question", async () => {
  const { telegram, gateway } = await withTelegram({})
  const { page, rows, steps, go } = await signIn(gateway)
  telegram.say({ chatId: 5, text: "knock" })
  await page.getByRole("button", { name: "Let in" }).click()
  await page.getByRole("button", { name: "Revoke" }).waitFor()
  await soon(() => telegram.texts()).toHaveLength(2)

  const text = "<b>Игла</b> 100%25"
  telegram.failNext(/sendMessage/, telegramError(403, "Forbidden: bot was blocked by the user"))
  telegram.say({ chatId: 5, text })
  await page.getByText("1 failed").waitFor()
  await page.getByLabel("Status").selectOption("failed")
  await soon(rows).toEqual([text])
  await page.locator("h1").click()
  await page.keyboard.press("/")
  await page.keyboard.type("игла</b> 100%25")
  await page.keyboard.press("Enter")
  await page.getByText("Attempt failed").waitFor()
  await page.reload()
  await soon(steps).toContain("Not sent")
  expect(await page.getByLabel("Search").inputValue()).toBe("игла</b> 100%25")
  await go("Answer in the outbox")
  await page.getByRole("link", { name: "Question in the inbox" }).waitFor()
  await page.goBack()

  // The message stays open although it no longer passes the filter.
  await page.getByRole("button", { name: "Retry the answer" }).dblclick()
  await soon(async () => (await steps()).slice(-3)).toEqual(["Not sent", "Queued again", "Sent"])
  await soon(rows).toEqual([])
  expect(telegram.texts().slice(2)).toEqual([text])
  expect(await page.getByRole("alert").innerText()).toBe("")

  await page.keyboard.press("Escape")
  await page.locator(".story").waitFor({ state: "detached" })
  await page.getByLabel("Status").selectOption("")
  await page.getByLabel("Search").press("Escape")
  await soon(rows).toHaveLength(3)
  await page.keyboard.press("ArrowDown")
  await soon(() => page.locator(":focus").innerText()).toContain(text)
})

it("the badge says that sends are held or that the store fails, and the channels give the cause", async () => {
  const { telegram, site, gateway } = await withTelegram({})
  const { page, go } = await signIn(gateway, phone)
  await go("Channels")
  const badge = () => page.locator(".bar .badge").innerText()
  telegram.chats.open(42)
  // A trial that got through would end the outage, perhaps between two looks of the page.
  telegram.failNext(/sendMessage/, telegramError(401, "Unauthorized"), Number.POSITIVE_INFINITY)
  await gateway.call("/api/messages", { channel: "ops", target: { kind: "direct", id: 42 }, body: { text: "held" } })
  await soon(badge).toBe("Cannot send")
  await page.getByText(/Sends are held: .*Unauthorized/).waitFor()

  rmSync(join(site.dir, "state.db"))
  await soon(badge).toBe("Store failing")
  await page.getByText(/The store takes no writes: .*deleted or replaced/).waitFor()
})

it("a page opens at its top, once for a double click, and a filter with no recent match stays up to date", async () => {
  const gateway = await served(deployment({}))
  const post = (text) =>
    gateway.call("/api/messages", { channel: "console", target: { kind: "direct", id: "you" }, body: { text } })
  await post("channel, long ago")
  // The store finds the word in every row, and one request looks through no more than 600 of them.
  for (let count = 0; count < 650; count += 50) await Promise.all(Array.from({ length: 50 }, () => post(`n${count}`)))
  const { page, rows, go } = await signIn(gateway)
  await go("Outbox")
  await soon(rows).toEqual(Array(50).fill("n600"))
  await page.locator(".row").last().scrollIntoViewIfNeeded()
  await page.getByRole("link", { name: "Older" }).dblclick()
  await soon(rows).toEqual(Array(50).fill("n550"))
  expect(await page.locator(".list ul").evaluate((list) => list.scrollTop)).toBe(0)
  await go("Newer")
  await soon(rows).toEqual(Array(50).fill("n600"))

  await page.getByLabel("Search").fill("channel")
  await soon(rows).toEqual(["channel, long ago"])
  await post("channel, just now")
  await soon(rows).toEqual(["channel, just now", "channel, long ago"])
})

it("on a phone, an operator works with a session and a schedule, writes to a chat and reloads the config", async () => {
  const script = [
    "Done.",
    { stopReason: "end_turn", usage: { inputTokens: 1200, outputTokens: 30, totalTokens: 1230 } }
  ]
  const model = { id: "model", name: "Model", category: "model", type: "select", currentValue: "small" }
  const offers = { configOptions: [{ ...model, options: [{ value: "small", name: "Small" }] }] }
  const args = [resolve("test/support/scripted-agent.mjs"), JSON.stringify({ script, offers })]
  const { telegram, config, site, gateway } = await withTelegram(
    { allowedUsers: [42], agent: "site" },
    {
      agents: { site: { type: "acp", command: process.execPath, args } },
      schedules: { "new year": { channel: "ops", to: 42, cron: "@yearly", timezone: "UTC", text: "Cheers" } }
    }
  )
  const { page, go, press, rows } = await signIn(gateway, phone)
  const fitsAndCanBeTapped = async () => {
    const controls = page.locator("button, input, select, textarea, nav a, .actions a").filter({ visible: true })
    const boxes = await controls.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()))
    expect(boxes.filter(({ height, right }) => height < 44 || right > 390)).toEqual([])
  }
  telegram.say({ chatId: 42, text: "Build the site" })
  await soon(rows).toEqual(["Build the site"])
  expect((await page.getByLabel("Search").boundingBox()).y).toBeLessThan(200)
  await fitsAndCanBeTapped()

  await go("Sessions")
  await page.getByText("agent site · model small · 1,200 tokens in, 30 out").waitFor()
  await fitsAndCanBeTapped()
  await press("Pause")
  await page.getByText("paused", { exact: true }).waitFor()
  await go("Write")
  await page.getByLabel("Text, in Markdown").fill("A **human** here")
  await fitsAndCanBeTapped()
  await page.getByRole("button", { name: "Send as the bot" }).dblclick()
  await go("See its timeline")
  await page.getByText("platform id").waitFor()
  expect((await gateway.call("/api/outbox")).body.items[0].from).toBe("control_ui")

  await go("Schedules")
  await press("Run now")
  await soon(() => telegram.texts()).toEqual(["Done.", "A human here", "Cheers"])
  await press("Cancel")
  await press("Resume")
  await page.getByRole("button", { name: "Cancel" }).waitFor()

  await go("Sessions")
  await press("Hand back to the agent")
  await press("Clear")
  await press("Clear the session")
  await page.getByText("The next message starts a new session.").waitFor()
  expect((await gateway.call("/api/sessions")).body.items[0]).not.toHaveProperty("usage")
  await press("Forget")
  await press("Erase the chat")
  await page.getByText("Erased 1 received and 3 sent.").waitFor()
  await page.getByText("No sessions here.").waitFor()

  await go("Channels")
  site.configure({ ...config, schedules: {}, http: { port: 0, host: "localhost" } })
  await press("Reload config")
  await page.getByText("Reloaded: schedules.").waitFor()
  await page.getByText("Needs a restart: http.").waitFor()
  site.configure({ ...config, chanels: {} })
  await press("Reload config")
  await page.getByText(/chanels/).waitFor()
  await go("Chat")
  await fitsAndCanBeTapped()
})

it("an operator runs and ends a reminder", async () => {
  const agent = Agent.fromEffect((prompt) =>
    Effect.as(Reminders.add(prompt, { every: "1 day", text: "Stretch" }), "Set.")
  )
  const { url, platform, texts } = await host({ agent: Layer.provide(agent, MemoryState.layer) })
  platform.inject({ text: "remind me", sender: { id: "@user/42:example.org" } })
  const { page, go, press } = await signIn({ url, token })
  await go("Schedules")
  await press("Run now")
  await soon(texts).toEqual(["Set.", expect.stringContaining("Stretch")])
  await press("Cancel")
  await press("End the reminder")
  await page.getByText("Nobody has a reminder.").waitFor()
})
