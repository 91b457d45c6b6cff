import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { AgentError, Channels, Commands, defaultWords } from "postrider"
import { QaPlatform } from "postrider/testing"
import { scenario } from "./Scenario.js"

/** Every one of the words, as its own key and its gaps. Anything else in a reply has been left out of the table. */
const keys = Object.fromEntries(
  Object.entries(defaultWords).map(([key, text]) => [key, `«${[key, ...(text.match(/\{\w+\}/g) ?? [])].join(" ")}»`])
)

const outsideWords = (text: string): string =>
  /«[^«»]*»/.test(text) ? outsideWords(text.replace(/«[^«»]*»/g, "")) : text.replace(/\/\w+|[^\p{L}]/gu, "")

const agent = ({ text }, emit) => {
  if (text === "fail") return Effect.fail(new AgentError({ reason: "no_credit", message: "402" }))
  return text === "act" ? emit({ type: "permission", title: "1", toolKind: "edit" }) : Effect.succeed(`re: ${text}`)
}

scenario(
  "all that the gateway says comes from the table",
  { agent, settings: { words: keys }, limits: { messageLength: 30 } },
  function* (qa) {
    const commands =
      "help start who status usage cancel retry clear model mode sessions reminders timezone approve answer pause"
    const others = ["fail", "x".repeat(31), { unreadable: ["1"] }, "/resume 1", "/timezone 1", "/deny ABC234", "act"]
    const said = [...commands.split(" ").map((name) => `/${name}`), ...others]
    for (const each of said) yield* Effect.zipRight(qa.inject(each), qa.advance("2 seconds"))
    const replies = yield* qa.visible()
    expect(replies).toHaveLength(said.length)
    expect(replies.map(outsideWords).filter(Boolean)).toEqual([])
    expect(
      qa.platform
        .visible()
        .at(-1)
        .buttons.map(({ label }) => label)
    ).toEqual(["«approveButton»", "«denyButton»", "«approveSessionButton»"])
    expect(qa.platform.commands.filter(({ description }) => !description.startsWith("«about"))).toEqual([])
  }
)

const german = { yes: "Ja", approved: "Erlaubt{by}", byWhom: "von {name}", mayBeRepeat: "(*doppelt*?)" }

scenario(
  "a channel's own yes approves, a value is filled in once, and the note on a repeat is in its words",
  { agent, settings: { words: german, operators: ["user"] } },
  function* (qa) {
    yield* qa.say("act", { text: "ja!", sender: { id: "user", name: "{by} $&" } })
    expect(yield* qa.visible()).toEqual([expect.stringMatching(/Erlaubt von \{by\} \\?\$&\.$/), "approved"])
    yield* qa.failNext({ kind: "unknown" })
    yield* qa.say("again")
    yield* qa.settle
    expect((yield* qa.visible()).at(-1)).toBe("re: again\n(\\*doppelt\\*?)")
  }
)

const hosts = Commands.layer([{ name: "usage", description: "ours", run: () => Effect.succeed("The host's") }])

scenario(
  "a command that is off is text for the agent, and is in neither the help nor the menu",
  {
    agent,
    provide: hosts,
    hasCommand: () => Effect.succeed(true),
    settings: { commands: ["help", "clear"], operators: ["user"] }
  },
  function* (qa) {
    yield* qa.say("/status", "/stop", "/model big", "/new", "/usage", "/approve", "/help")
    expect(yield* qa.visible()).toEqual([
      "re: /status",
      "re: /stop",
      "re: /model big",
      defaultWords.cleared,
      "The host's",
      defaultWords.noApprovalAwaited,
      expect.stringMatching(/^\/clear .*\n\/approve, \/deny, \/answer: .*\n\/help: .*\n\/usage: ours$/)
    ])
    expect(qa.prompts.filter(({ isCommand }) => isCommand)).toEqual([])
    expect(qa.platform.commands.map(({ name }) => name)).toEqual([
      "clear",
      "approve",
      "deny",
      "answer",
      "help",
      "usage"
    ])
  }
)

it.scoped("a wrong word or command is refused with its path", () =>
  Effect.gen(function* () {
    for (const [settings, message] of [
      [{ words: { canceled: "x" } }, 'channels.qa.words.canceled: unknown key; did you mean "cancelled"?'],
      [{ words: { who: "I am {nam}" } }, "channels.qa.words.who: nothing fills in {nam}; this one has {name}"],
      [{ words: { who: " " } }, "channels.qa.words.who: expected 1 to 1000 characters"],
      [{ commands: ["halp"] }, 'did you mean "help"?']
    ] as const) {
      const refusal = yield* Effect.flip(Layer.build(Channels.layer({ qa: new QaPlatform().channel(settings) })))
      expect(refusal.message).toContain(message)
    }
  })
)
