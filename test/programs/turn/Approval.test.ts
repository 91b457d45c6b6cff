import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Access, Receive } from "postrider"
import { starred } from "../../../src/layers/channels/sdk/render/Dialects.js"
import { makeRenderer } from "../../../src/layers/channels/sdk/render/Renderer.js"
import { questionShown } from "../../../src/programs/turn/questions/QuestionText.js"
import { from, inChat, inRoom, room, scenario } from "./Scenario.js"

const ask = (emit, title, toolKind?) => emit({ type: "permission", title, detail: "rm -r build", toolKind })
const asking = (settings, more) => ({
  settings: { senderPolicy: "allowlist", allowedUsers: ["user", "ann", "bob"], ...settings },
  agent: (_, emit) => Effect.map(ask(emit, "clean"), (decision: string) => `agent: ${decision}`),
  ...more
})
/** What the newest approval's buttons send. */
const buttons = (qa) => {
  const [approve, deny] = qa.platform.visible().findLast((message) => message.buttons).buttons
  return { approve: approve.command, deny: deny.command, code: approve.command.slice(-6) }
}
/** The last paragraph of each message without buttons. For a request that is settled, that is its outcome. */
const said = (qa, chat?) =>
  qa.platform.visible(chat).flatMap(({ text, buttons }) => (buttons ? [] : text.split("\n\n").at(-1)))
const request = "The agent asks to:\n\n```\nclean\n\nrm -r build\n```"

scenario("an approval shows what is asked, skips the queue, and is used once", asking(), function* (qa) {
  yield* qa.say("go", "waiting")
  const { approve, deny } = buttons(qa)
  expect(yield* qa.visible()).toEqual([`${request}\n\nReply ${approve} or ${deny}`])
  yield* qa.say(approve.toLowerCase(), approve, "/deny", "/approve")
  expect(yield* qa.visible()).toEqual([
    `${request}\n\nApproved by User.`,
    "agent: approved",
    `${request}\n\nDenied by User.`,
    "That request has already been decided.",
    "agent: denied",
    "Nothing is waiting for approval."
  ])
  expect(qa.platform.visible().filter(({ buttons }) => buttons)).toEqual([])
})

const noEdits = { platform: { capabilities: { live: undefined } } }
scenario("where nothing can be edited, one line gives the outcome", asking({}, noEdits), function* (qa) {
  yield* qa.say("go", "/approve")
  expect(said(qa)).toEqual(["Approved by User: clean", "agent: approved"])
})

scenario("a decision that comes before the request has its receipt still edits it", asking(), function* (qa) {
  qa.platform.failNext("transient")
  yield* qa.inject("go")
  const [{ code }] = yield* (yield* Receive).questions
  yield* qa.inject(`/approve ${code}`)
  yield* qa.advance("5 seconds")
  expect(yield* qa.visible()).toEqual([`${request}\n\nApproved by User.`, "agent: approved"])
})

scenario("a request that went as a marked repeat keeps its note beside the outcome", asking(), function* (qa) {
  qa.platform.failNext({ kind: "unknown", lands: true })
  yield* qa.inject("go")
  const [{ code }] = yield* (yield* Receive).questions
  yield* qa.inject(`/approve ${code}`)
  yield* qa.advance("1 minute")
  expect(yield* qa.visible()).toEqual([
    `${request}\n\nReply /approve ${code} or /deny ${code}`,
    expect.stringMatching(/Approved by User\.\n.*may be a repeat/),
    "agent: approved"
  ])
})

for (const words of ["yes", "/approve"])
  scenario(`"${words}" approves nothing that has not been shown`, asking(), function* (qa) {
    qa.platform.failNext({ kind: "rate_limit", retryAfterMs: 20_000 })
    yield* qa.say("go", words)
    yield* qa.advance("21 seconds")
    expect(said(qa)).toEqual([expect.stringMatching(/^Say which one, by its code:\n\w+: clean$/)])
  })

scenario("a request that cannot be sent is denied at once, and the chat is told why", asking(), function* (qa) {
  qa.platform.failNext("permission")
  yield* qa.inject("go")
  expect(yield* qa.visible()).toEqual(["Denied, since it could not be sent: clean", "agent: denied"])
})

const explaining = Effect.fnUntraced(function* (_, emit) {
  for (const step of ["one", "two"]) {
    yield* emit({ type: "text", text: `Now ${step}.` })
    yield* Effect.sleep("2 seconds")
    yield* ask(emit, step)
  }
  yield* emit({ type: "text", text: "All done." })
  yield* Effect.sleep("2 seconds")
})
for (const streaming of ["off", "partial", "native", "block", "progress"])
  scenario(
    `in ${streaming} mode, each request follows the words that explain it`,
    asking(
      { streaming },
      { agent: explaining, platform: { capabilities: { live: { edit: true, delete: true, nativeStream: true } } } }
    ),
    function* (qa) {
      for (const text of ["go", "/approve", "/approve"]) {
        yield* qa.inject(text)
        yield* qa.advance("3 seconds")
      }
      const shown = said(qa).filter((text) => text !== "Working…")
      expect(shown).toEqual(["Now one.", "Approved by User.", "Now two.", "Approved by User.", "All done."])
    }
  )

const requesting = (request, capabilities = {}) =>
  asking({}, { agent: (_, emit) => emit({ type: "permission", ...request }), platform: { capabilities } })
const script = `${"echo harmless\n".repeat(600)}rm -r ~`

scenario("a long request comes whole, as a file", requesting({ title: script, detail: "in /srv" }), function* (qa) {
  yield* qa.inject("go")
  const [question, { files }] = qa.platform.visible()
  expect(question.text).toContain(`That is only the start. Read all 8416 characters in ${files[0].name}`)
  expect(Buffer.from(files[0].bytes).toString()).toBe(`${script}\n\nin /srv`)
  yield* qa.inject(buttons(qa).approve)
  expect(said(qa)).toEqual(["Approved by User.", "", "approved"])
})

const noFiles = { attachments: undefined }
scenario(
  "with no files it comes whole, as text",
  requesting({ title: "run", detail: script }, noFiles),
  function* (qa) {
    yield* qa.inject("go")
    expect((yield* qa.visible()).join("\n").replaceAll("```\n", "")).toContain(script)
    expect(qa.platform.visible().map(({ buttons }) => buttons?.length)).toEqual([undefined, undefined, 2])
  }
)

const endless = requesting({ title: "run", detail: script.repeat(30) }, noFiles)
scenario("what cannot be shown cannot be approved", endless, function* (qa) {
  yield* qa.inject("go")
  expect(yield* qa.visible()).toEqual(["Denied, since it is too long to show in this chat: run", "denied"])
})

it.effect("no sign in a request is markup or is hidden, even on a platform that has no escapes", () =>
  Effect.gen(function* () {
    const text = "rm *a* _b_\n```\n  ~c~ \u202etxt\r\x1b[2K"
    const { markdown } = questionShown({}, text, { kind: "approval" }, "CODE", { text: {} })
    const [unit] = yield* makeRenderer({ text: {} }, { dialect: starred }).units({ body: { text: markdown } })
    expect(unit.payload.text).toContain("```\nrm *a* _b_\n`\u200b``\n  ~c~ \\u{202e}txt\\u{d}\\u{1b}[2K\n```")
  })
)

scenario("of two decisions in one batch, the first holds", asking(), function* (qa) {
  yield* qa.inject("go")
  yield* qa.inject(buttons(qa).deny, buttons(qa).approve)
  expect(said(qa).toSorted()).toEqual(["Denied by User.", "That request has already been decided.", "agent: denied"])
})

for (const [what, [end, outcome]] of Object.entries({
  "a cancel": [(qa) => qa.inject("/cancel"), "Withdrawn."],
  "its timeout": [(qa) => qa.advance("5 minutes"), "Denied, since no one decided in time."]
}))
  scenario(`after ${what} it loses its buttons, and the next one is untouched`, asking(), function* (qa) {
    yield* qa.inject("go")
    const old = buttons(qa).approve
    yield* end(qa)
    expect(said(qa)[0]).toBe(outcome)
    const before = said(qa).length
    yield* qa.say("again", old)
    yield* qa.inject(buttons(qa).approve)
    expect(said(qa).slice(before)).toEqual(["Approved by User.", "That request has expired.", "agent: approved"])
  })

scenario("it stays open through a restart, and is not asked again", asking(), function* (qa) {
  yield* qa.inject("go")
  const { approve } = buttons(qa)
  yield* qa.crashAndRestart({ downFor: "1 minute" })
  yield* qa.inject(approve)
  expect(said(qa)).toEqual(["Approved by User.", "agent: approved"])
})

scenario("in a room the requester decides, from any chat, and anyone else is told why not", asking(), function* (qa) {
  yield* qa.inject(inRoom("ann", "go"))
  const { approve } = buttons(qa)
  yield* qa.say(inRoom("bob", approve), inRoom("eve", approve), from("ann", approve))
  expect(said(qa, "room")).toEqual([
    "Approved by ann.",
    "Only the person who asked can decide this.",
    "I don't know you, so you cannot decide this.",
    "agent: approved"
  ])
  expect(said(qa, "chat")).toEqual(["Approved: clean"])
})

const withBoss = asking({ operators: ["boss"] })
const boss = (text, id = "boss") => inChat(id, text, { sender: { id: "boss", name: "Boss" } })

scenario("with operators, only they decide", withBoss, function* (qa) {
  yield* qa.say(inRoom("ann", "go"), inRoom("ann", "/approve"), inRoom("boss", "/approve", { mentioned: false }))
  expect(said(qa, "room")).toEqual(["Approved by boss.", "Only an operator can decide this.", "agent: approved"])
})

scenario("a colleague's request goes to the operator's own chat, and both see the outcome", withBoss, function* (qa) {
  yield* qa.say(boss("/who", "boss-dm"), from("ann", "go"), from("ann", "yes"))
  const { approve, deny } = buttons(qa)
  expect(yield* qa.visible("chat")).toEqual([
    `${request}\n\nOnly an operator can decide this, and I have asked them.`,
    "Only an operator can decide this."
  ])
  expect((yield* qa.visible("boss-dm")).at(-1)).toBe(
    `For ann (ann), in a direct chat.\n\n${request}\n\nReply ${approve} or ${deny}`
  )
  yield* qa.inject(boss("Yes!", "boss-dm"))
  expect(said(qa, "chat")).toEqual(["Approved by Boss.", "Only an operator can decide this.", "agent: approved"])
  expect(said(qa, "boss-dm").slice(1)).toEqual(["Approved by Boss."])
  expect(qa.heard()).toEqual(["go"])
})

scenario(
  "an operator who had never written is addressed by their own id, and can just say yes",
  withBoss,
  function* (qa) {
    yield* qa.say(from("ann", "go"), boss("yes", "boss-dm"))
    expect(said(qa, "boss")).toEqual(["Approved by Boss."])
  }
)

scenario("the asker is told if no operator can be reached", withBoss, function* (qa) {
  qa.platform.failNext("not_found", { times: 2 })
  yield* qa.inject(from("ann", "go"))
  expect(said(qa)).toEqual(["Denied, since no operator could be reached: clean", "agent: denied"])
})

scenario("words after /deny are the next message of the asker's session", withBoss, function* (qa) {
  yield* qa.say(from("ann", "go"), boss("/deny please keep the cache"))
  expect(qa.prompts.at(-1)).toMatchObject({
    text: "(An operator denied this: clean)\n\nplease keep the cache",
    sessionKey: qa.prompts[0].sessionKey,
    sender: { id: "ann" },
    target: { id: "chat" }
  })
})

scenario("in an open channel the requester cannot", asking({ senderPolicy: "open" }), function* (qa) {
  yield* qa.say("go", "/approve")
  expect(said(qa)).toEqual([expect.stringContaining("No one can decide this")])
})

const hook = { channel: "qa", target: room, prompt: "deploy", key: "1", reason: "hook" }
scenario("with no operators, whoever is let in can decide or cancel a hook's turn", asking(), function* (qa) {
  yield* Receive.trigger(hook)
  yield* qa.advance(0)
  yield* qa.inject(inRoom("bob", "/approve"))
  yield* Receive.trigger({ ...hook, key: "2" })
  yield* qa.advance(0)
  yield* qa.inject(inRoom("bob", "/cancel"))
  expect(said(qa)).toEqual(["Approved by bob.", "agent: approved", "Withdrawn.", "Cancelled."])
})

scenario("with operators, a hook's turn is theirs to decide or cancel", withBoss, function* (qa) {
  yield* Receive.trigger(hook)
  yield* qa.advance(0)
  yield* qa.inject(inRoom("bob", "/cancel"))
  expect(said(qa)).toEqual(["There is nothing to cancel."])
  yield* qa.inject(boss("/approve"))
  expect(said(qa, "room").at(-1)).toBe("agent: approved")
})

scenario("a slip gets a true hint, and decides nothing", asking(), function* (qa) {
  yield* qa.inject("go")
  const { code } = buttons(qa)
  const mistyped = `${code.slice(0, 5)}0`.toLowerCase()
  yield* qa.say("/approve always", `/approve ${code} session`, `/deny ${mistyped}`, `/answer ${code} 1`)
  const hint = `I cannot take that as an answer. Reply /approve ${code} or /deny ${code}`
  expect(said(qa)).toEqual([hint, hint, `No request has the code ${mistyped}. Waiting here:\n${code}: clean`, hint])
  expect((yield* (yield* Receive).questions).map(({ code }) => code)).toEqual([code])
})

const threeTools = Effect.fnUntraced(function* (_, emit) {
  const answers = [yield* ask(emit, "a", "edit"), yield* ask(emit, "b", "edit"), yield* ask(emit, "c", "execute")]
  return answers.join()
})
scenario(
  "approving for the session covers that kind of tool, until /clear",
  asking({}, { agent: threeTools }),
  function* (qa) {
    const waitingFor = Effect.map(
      Effect.flatMap(Receive, ({ questions }) => questions),
      ([open]) => open?.title
    )
    yield* qa.inject("go")
    yield* qa.press("Approve for session")
    expect(yield* waitingFor).toBe("c")
    yield* qa.say("no", "again")
    expect(said(qa)).toEqual([
      "Approved by User, with all edit tools for this session.",
      "Denied by User.",
      "approved,approved,denied"
    ])
    expect(yield* waitingFor).toBe("c")
    yield* qa.inject(from("ann", "hers"))
    yield* qa.say("/clear", "anew")
    expect((yield* (yield* Receive).questions).map(({ title }) => title)).toEqual(["a", "a"])
  }
)

const both = (_, emit) =>
  Effect.map(Effect.all([ask(emit, "one"), ask(emit, "two")], { concurrency: 2 }), (all) => all.join())
scenario("with two open, a decision needs its code", asking({}, { agent: both }), function* (qa) {
  yield* qa.say("go", "/approve", "yes")
  expect(said(qa)).toEqual([expect.stringMatching(/^Say which one/), expect.stringMatching(/^Say which one/)])
  yield* qa.say(`/approve ${/(\w+): two/.exec(said(qa)[0])[1]}`, "/deny")
  expect(said(qa).at(-1)).toBe("denied,approved")
})

const withdrawing = (_, emit) => Effect.andThen(Effect.ignore(Effect.timeout(ask(emit, "clean"), 1000)), Effect.never)
scenario("a request that the agent has withdrawn says so", asking({}, { agent: withdrawing }), function* (qa) {
  yield* qa.inject("go")
  const { approve } = buttons(qa)
  yield* qa.advance("2 seconds")
  yield* qa.inject(approve)
  expect(said(qa)).toEqual(["Withdrawn.", "That request has expired."])
})

const dying = Layer.succeed(Access, {
  admit: ({ kind }) => (kind === "approval" ? JSON.parse("{") : Effect.succeed({ kind: "admit" }))
})
scenario(
  "a host's Access that throws decides nothing, and stalls nothing",
  asking({}, { provide: dying }),
  function* (qa) {
    yield* qa.say("go", "/approve", inChat("other", "/who"))
    expect(said(qa)).toEqual([expect.stringContaining("could not check"), expect.stringMatching(/^I am qa/)])
  }
)
