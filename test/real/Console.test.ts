/** The console's chat pane, its questions and its sign-in, in a real browser. */
import { resolve } from "node:path"
import { Effect } from "effect"
import { Agent, Turn } from "postrider"
import { expect, it, onTestFinished } from "vitest"
import { host, token } from "../programs/http/Host.js"
import { soon, useBrowser } from "../support/Browser.js"
import { deployment } from "../support/Command.js"
import { FakeServer } from "../support/FakeServer.js"
import { served } from "../support/Served.js"

const { newPage, signIn, bare } = useBrowser()

it("a newcomer chats, kills the gateway in the middle of its answer, starts it again, and sees the answer arrive", async () => {
  const site = deployment()
  const start = () => served(site, { tokenFile: ".postrider/state.db.token" })
  const first = await start()
  const { page, say, lines, steps, notFound } = await signIn(first)
  const question = "Will this answer survive a kill in the middle of it?"
  await say(question)
  await soon(() => lines("agent")).toEqual([expect.stringMatching(/^Wil/)])
  await page.getByText("web · 1 waiting").waitFor()
  await page.reload()
  await soon(() => lines("you")).toEqual([question])
  expect((await first.kill()).stderr).not.toContain("webhook")
  await page.getByText("Reconnecting…").waitFor()
  expect(await lines("agent")).not.toEqual([question])
  await say("And what I say while it is down?")

  expect(await page.locator("aside .badge").allInnerTexts()).toEqual(["unknown"])
  await page.goto("about:blank")

  await start()
  await page.goto(first.url)
  const both = [question, "And what I say while it is down?"]
  await soon(() => lines("agent")).toEqual(both)
  await page.reload()
  await soon(() => lines("you")).toEqual(both)
  expect(await lines("agent")).toEqual(both)
  await page.getByRole("link", { name: question }).click()
  await soon(async () => (await steps()).join(", ")).toBe(
    "Received, Turn started, Preview shown, Found interrupted, Turn started, Answer stored, Queued, Sent"
  )
  expect(notFound).toEqual([])
})

it("with --agent, the pane asks for approval with buttons, and shows Markdown but no markup of the agent's", async () => {
  const args = ["--agent", `"${process.execPath}" "${resolve("test/support/scripted-agent.mjs")}"`]
  const { page, say, lines } = await signIn(await served(deployment({}), { args }))
  const markup = "<img src=x onerror=alert(1)>"
  const ask = {
    toolCall: { toolCallId: "1", title: `run ${markup}` },
    options: [
      { optionId: "yes", name: "Yes", kind: "allow_once" },
      { optionId: "no", name: "No", kind: "reject_once" }
    ]
  }
  await say(JSON.stringify([{ ask }, ` **bold** ${markup} [a](javascript:alert(1)) [docs](https://docs.example/)`]))
  await page.getByRole("log").getByRole("button", { name: "Approve", exact: true }).press("Enter")
  await soon(async () => (await lines("agent")).at(-1)).toBe(`yes bold ${markup} [a](javascript:alert(1)) docs`)
  expect(await page.locator(".line b").allInnerTexts()).toEqual(["bold"])
  expect(await page.locator(".line.agent a").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    "https://docs.example/"
  ])
  expect(await page.locator("img").count()).toBe(0)
  await soon(() => page.locator(".line button").count()).toBe(0)
})

it("the pane carries files both ways, links bare addresses, marks what it cuts, and follows a growing answer", async () => {
  const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
  const args = [resolve("test/support/scripted-agent.mjs"), JSON.stringify({ script: [{ report: true }] })]
  const gateway = await served(deployment({ agent: { type: "acp", command: process.execPath, args } }))
  const { page, say, lines } = await signIn(gateway)
  const post = (content) =>
    gateway.call("/api/messages", { channel: "console", target: { kind: "direct", id: "you" }, ...content })

  await page.locator("[type=file]").setInputFiles({ name: "big.bin", mimeType: "", buffer: Buffer.alloc(3_000_001) })
  await page.getByText("of 3 MB in all").waitFor()
  await page
    .locator("[type=file]")
    .setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("my notes") })
  await say("See https://docs.example/a_(b), please.")
  await soon(async () => (await lines("agent")).join()).toContain("my notes")
  expect(await page.locator(".line.you a").getAttribute("href")).toBe("https://docs.example/a_(b)")
  expect(await page.locator(".line.you").innerText()).toMatch(/notes\.txt\s+\d\d:\d\d$/)

  await post({ attachments: [{ kind: "image", name: "dot.png", mimeType: "image/png", bytes: png }] })
  await soon(() => page.getByAltText("dot.png").evaluate((image) => image.naturalWidth)).toBe(1)

  await say(`["ok"] ${"long ".repeat(4000)}`)
  await page.getByText("Only the beginning is shown here").waitFor()
  await page.getByLabel("Message", { exact: true }).fill("1\n2\n3\n4\n5")
  await post({ body: { text: `${"line\n\n".repeat(60)}the end` } })
  const last = page.locator(".line.agent", { hasText: "the end" })
  const bottom = (locator) => locator.evaluate((element) => Math.round(element.getBoundingClientRect().bottom))
  await last.waitFor()
  await soon(async () =>
    Math.abs((await bottom(page.locator(".lines"))) - (await bottom(page.getByRole("log"))))
  ).toBeLessThan(2)
})

it("an operator reads all of each question as text, and decides or answers it", async () => {
  const markup = "<img src=x onerror=alert(1)>"
  const agent = Agent.fromEffect(({ text }, emit) =>
    text === "go"
      ? Effect.gen(function* () {
          const { ask } = yield* Turn
          const detail = `${"long ".repeat(2000)}\u202ethe end`
          return JSON.stringify([
            yield* emit({ type: "permission", title: `run ${markup}`, detail, toolKind: "execute" }),
            yield* ask({ title: "Which?", options: ["red", markup] }),
            yield* ask({ title: "Which ones?", options: ["a", "b", "c"], multiple: true }),
            yield* ask({ title: "Name?" }),
            yield* emit({ type: "permission", title: "delete" })
          ])
        })
      : Effect.succeed(text)
  )
  const { url, platform, texts } = await host({ agent })
  const { page } = await signIn({ url, token })
  const card = page.getByRole("region", { name: "Questions" })
  const press = (name) => card.getByRole("button", { name, exact: true }).click()
  platform.inject("go")
  await soon(() => card.locator("pre").textContent()).toBe(`run ${markup}\n\n${"long ".repeat(2000)}\\u{202e}the end`)
  await card.getByRole("button", { name: "Deny" }).dispatchEvent("click", { detail: 2 })
  await press("Approve all execute tools for the session")
  await press(markup)
  for (const label of ["a", "c"]) await card.getByLabel(label, { exact: true }).check()
  await press("Choose")
  await card.getByLabel("Your answer").fill("Ada")
  await page.waitForResponse(/api\/inbox/)
  await press("Answer")
  await card.getByLabel("if you deny").fill("keep it")
  await press("Deny")
  await soon(() => texts().at(-1)).toContain("keep it")
  expect(JSON.parse(texts().at(-2).replaceAll("\\", ""))).toEqual([
    "approved",
    { _tag: "Chosen", indexes: [1] },
    { _tag: "Chosen", indexes: [0, 2] },
    { _tag: "Text", text: "Ada" },
    "denied"
  ])
  await card.waitFor({ state: "hidden" })
  expect(await page.locator("img").count()).toBe(0)
})

it("the pane shows a choice's ten buttons within its width, and loses them when it is answered elsewhere", async () => {
  const options = Array.from({ length: 10 }, (_, index) => `Deploy the whole release to region ${index}`)
  const agent = Agent.fromEffect(() => Effect.map(Turn.choose("Where?", options), ({ value }) => value))
  const { page, say, lines } = await signIn({ url: (await host({ agent })).url, token })
  const log = page.getByRole("log")
  await say("go")
  await soon(() => log.getByRole("button").allInnerTexts()).toEqual(options)
  expect(await log.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0)
  await page.getByRole("region", { name: "Questions" }).getByRole("button", { name: options[9] }).click()
  await soon(() => lines("agent")).toEqual([expect.stringContaining(`Answered (${options[9]}).`), options[9]])
  expect(await log.getByRole("button").count()).toBe(0)
})

it("a login link signs in once, also where a host has mounted the console under a path", async () => {
  const { url } = await host({ login: { code: "code", expiresAt: Number.POSITIVE_INFINITY } })
  const page = await newPage()
  await page.goto(`${url}#login=code`)
  await page.getByLabel("Message", { exact: true }).fill("hello")
  await page.keyboard.press("Enter")
  await page.locator(".line.agent", { hasText: "hello" }).waitFor()
  expect(page.url()).toBe(url)

  await page.getByRole("button", { name: "Sign out" }).click()
  await page.getByLabel("Token").waitFor()
  await page.goto(`${url}#login=code`)
  await page.getByText("That link has been used").waitFor()
})

it("another site can neither call the gateway nor frame its console", async () => {
  const gateway = await served(deployment({}))
  const body = `<iframe src="${gateway.url}/"></iframe>`
  const other = await new FakeServer(() => ({ headers: { "content-type": "text/html" }, body })).start()
  onTestFinished(() => other.stop())
  const page = await bare()
  onTestFinished(() => page.close())
  await page.goto(other.url)
  expect(page.frames()[1].url()).toMatch(/^chrome-error:/)
  const attempt = ({ url, token }) =>
    fetch(`${url}/webhooks/console`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ id: "1", text: "a" })
    }).then(
      () => "called",
      () => "blocked"
    )
  expect(await page.evaluate(attempt, { url: gateway.url, token: gateway.token })).toBe("blocked")
  expect((await gateway.call("/api/inbox")).body.items).toEqual([])
})
